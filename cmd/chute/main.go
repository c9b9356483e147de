// Command chute submits and follows jobs, and runs a whole installation on this machine.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/caarlos0/env/v11"
	"k8s.io/klog/v2"

	"github.com/chutejobs/chute/internal/ui/cli"
)

func main() {
	// client-go logs the errors that it also returns, and would say them a second time.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: env.ToMap(os.Environ())}))
}
