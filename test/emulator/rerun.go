package emulator

import (
	"bytes"
	"flag"
	"os"
	"testing"
	"time"
)

const firestoreFlag = "firestore-emulator"

var firestoreChosen = flag.Bool(firestoreFlag, false, "run on Google's Firestore emulator instead of the stand-in")

// FirestoreChosen reports whether the tests are to run on Google's emulator instead of the stand-in.
func FirestoreChosen() bool { return *firestoreChosen }

// StandInOnly keeps a test off Google's Firestore emulator, since it needs something that only the stand-in has.
func StandInOnly(tb testing.TB, needs string) {
	tb.Helper()
	if FirestoreChosen() {
		tb.Skip("needs the stand-in's " + needs)
	}
}

// RerunOnFirestore runs all other tests of the binary once more, in a process with -firestore-emulator.
// So a new test runs on both stores unless it calls StandInOnly.
func RerunOnFirestore(t *testing.T) {
	t.Helper()
	if FirestoreChosen() {
		t.Skip("this run is on the emulator already")
	}
	firestore.require(t)
	group, err := newProcessGroup()
	if err != nil {
		t.Fatal(err)
	}
	defer group.kill()
	args := []string{"-" + firestoreFlag, "-test.v", "-test.shuffle=" + flag.Lookup("test.shuffle").Value.String()}
	if deadline, ok := t.Deadline(); ok {
		// The inner run must time out first, so that its stacks are shown.
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	output, err := group.command(os.Args[0], args...).CombinedOutput()
	passed := bytes.Count(output, []byte("\n--- PASS: "))
	if err != nil || passed == 0 {
		t.Fatalf("with -%s, %d tests passed and the run ended with %v:\n%s", firestoreFlag, passed, err, output)
	}
	t.Logf("%d tests passed on Google's emulator", passed)
}
