package job

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"

	"github.com/chutejobs/chute/api"
)

// NonceLength is the length of Record.Nonce, in lower-case letters and digits.
const NonceLength = 5

var backendNamePattern = regexp.MustCompile(`^(.+)-[a-z0-9]{5}-([1-9][0-9]?)$`)

// Digest fingerprints a request's content, to tell a duplicate from a key conflict.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// Hint asks for a job to be reconciled. It carries no state, so it may be lost, late,
// repeated or forged without harm.
type Hint struct {
	JobID string
	// Attempt is the attempt whose backend object prompted the hint, or 0.
	Attempt int
}

// backendName includes the nonce because backends remember names for longer
// than Chute keeps records. It is a DNS label of at most 50 characters.
func backendName(id, nonce string, attempt int) string {
	return fmt.Sprintf("%s-%s-%d", id, nonce, attempt)
}

// ParseBackendName finds the job and attempt that a backend object is named for.
func ParseBackendName(name string) (Hint, bool) {
	match := backendNamePattern.FindStringSubmatch(name)
	if match == nil || !api.IsJobID(match[1]) {
		return Hint{}, false
	}
	attempt, err := strconv.Atoi(match[2])
	return Hint{JobID: match[1], Attempt: attempt}, err == nil
}
