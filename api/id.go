package api

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

const (
	// DefaultName names a job whose request does not.
	DefaultName = "job"
	// DefaultQueue is the queue of a job whose request names none.
	DefaultQueue = "default"
)

const maxSlugLength = 24

var (
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
	idPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,23}-[0-9a-f]{16}$`)
)

// JobID returns the id of the job with this name and idempotency key. Publishers
// compute it too, so the rule can never change.
func JobID(name, key string) string {
	if name == "" {
		name = DefaultName
	}
	sum := sha256.Sum256([]byte(name + "\n" + key))
	return slug(name) + "-" + hex.EncodeToString(sum[:8])
}

// IsJobID reports whether text has the form of a job id.
func IsJobID(text string) bool { return idPattern.MatchString(text) }

func slug(name string) string {
	s := notInSlug.ReplaceAllString(strings.ToLower(name), "-")
	s = strings.TrimLeft(s, "-0123456789")
	s = strings.TrimRight(s[:min(len(s), maxSlugLength)], "-")
	if s == "" {
		return DefaultName
	}
	return s
}
