// Package e2e tests whole local installations from outside.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/caarlos0/env/v11"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// asChute makes the test binary act as the chute command, which saves linking another.
const asChute = "CHUTE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asChute) == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], cli.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: env.ToMap(os.Environ())})
	stop()
	os.Exit(code)
}

func TestTheSuitePassesOnGooglesFirestoreEmulator(t *testing.T) {
	t.Parallel()
	emulator.RerunOnFirestore(t)
}

// devProcess is `chute dev` in a process of its own.
type devProcess struct {
	*harness.Chute
	cmd    *exec.Cmd
	stderr *harness.Buffer
}

func startDev(t *testing.T, dir string, variables []string, flags ...string) devProcess {
	t.Helper()
	if emulator.FirestoreChosen() {
		opts := dev.Options{Dir: dir}
		harness.UseFirestoreEmulator(t, &opts)
		flags = append(flags, "--firestore-emulator", opts.FirestoreEmulator, "--config", opts.ConfigFile)
	}
	p := devProcess{
		cmd:    exec.CommandContext(t.Context(), os.Args[0], append([]string{"dev", "--dir", dir}, flags...)...),
		stderr: new(harness.Buffer),
	}
	p.cmd.Env, p.cmd.Stderr = append(append(os.Environ(), asChute+"=1"), variables...), p.stderr
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	expect.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Wait() // It was killed, or told to stop.
		if t.Failed() {
			t.Log(p.stderr.Tail())
		}
	})
	harness.Eventually(t, func() error {
		_, err := dev.Environment(dir)
		return err
	})
	p.Chute = harness.Connect(t, dir)
	return p
}

// script is a request that runs one line of shell.
func script(line string) string { return "image: alpine\nscript: |\n  " + line + "\n" }

func awaitText(t *testing.T, output *harness.Buffer, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(output.String(), text) {
			return fmt.Errorf("want %q in:\n%s", text, output)
		}
		return nil
	})
}
