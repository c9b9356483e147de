package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/internal/ui/console"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) ui() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web console on this machine",
		Long: "Serves the console on loopback until interrupted, and prints its address. The console acts with\n" +
			"your credentials, so the address holds a key that keeps the machine's other users out.",
		Example: "  chute ui --project acme\n  chute ui --port 8642    # for ssh -L 8642:127.0.0.1:8642",
		Args:    cobra.NoArgs,
	}
	port := cmd.Flags().Uint16("port", 0, "the port to listen on (default: a free one)")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return fmt.Errorf("%w; choose another --port, or leave it out", err)
		}
		key := rand.Text()
		server := &http.Server{
			Handler:           loopback.Guard(console.RequireKey(key, console.New(chute))),
			ReadHeaderTimeout: time.Minute,
		}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		c.stderr.Printf("The console of %s is at this address until you press Ctrl-C.\n", chute.Cloud.Settings.Project)
		c.stdout.Printf("http://%s/?%s=%s\n", listener.Addr(), console.KeyParameter, key)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return cmd
}
