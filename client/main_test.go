package client_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"testing"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
)

// packageDir is where the tests began, before TestMain left it.
var packageDir string

func TestMain(m *testing.M) {
	if err := runBesideDev(m); err != nil {
		log.Fatal(err)
	}
}

// runBesideDev runs the tests in a folder with a `chute dev`, which the examples find as a user's program would.
func runBesideDev(m *testing.M) (err error) {
	if packageDir, err = os.Getwd(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "chute-client")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chdir(dir); err != nil {
		return err
	}
	// The examples must never reach a deployment that the developer's shell names.
	if err := os.Unsetenv("CHUTE_PROJECT"); err != nil {
		return err
	}
	opts := dev.Options{Dir: dev.DefaultDir, Runner: runner.NewProcess(), Log: slog.New(slog.DiscardHandler)}
	local, err := dev.Start(context.Background(), opts)
	if err != nil {
		return err
	}
	m.Run()
	return local.Close()
}
