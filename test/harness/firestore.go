package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
)

// UseFirestoreEmulator moves an installation to Google's emulator. Tests share that, and an installation's
// database follows from its name. So one without a name is named after its data folder, which a restart keeps.
func UseFirestoreEmulator(tb testing.TB, opts *dev.Options) {
	tb.Helper()
	opts.FirestoreEmulator = emulator.Firestore(tb)
	var config []byte
	if opts.ConfigFile != "" {
		var err error
		config, err = os.ReadFile(opts.ConfigFile)
		expect.NoError(tb, err)
	}
	if !strings.Contains(string(config), "installation:") {
		sum := sha256.Sum256([]byte(opts.Dir))
		opts.ConfigFile = WriteFile(tb, "chute.yaml", fmt.Sprintf("%s\ninstallation: t%x\n", config, sum[:4]))
	}
}
