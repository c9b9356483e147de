// Package harness gives a test its own local installation, and drives it as a
// user would: through the command line and Google's clients.
package harness

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
)

// Chute is a running installation, seen from outside.
type Chute struct {
	*remote.Client
	// Local is nil if the installation runs in another process.
	Local *dev.Installation
	// Dir is the data folder.
	Dir string
	Env map[string]string

	tb testing.TB
}

// Start runs an installation in this process until the test ends. config is the
// text of chute.yaml. A failed test prints the functions' log.
func Start(tb testing.TB, config string, change ...func(*dev.Options)) *Chute {
	tb.Helper()
	log := new(Buffer)
	opts := dev.Options{
		Dir:        tb.TempDir(),
		ConfigFile: WriteFile(tb, "chute.yaml", config),
		Runner:     runner.NewProcess(),
		Log:        logwriter.New(log),
	}
	for _, apply := range change {
		apply(&opts)
	}
	if emulator.FirestoreChosen() {
		UseFirestoreEmulator(tb, &opts)
	}
	local, err := dev.Start(tb.Context(), opts)
	expect.NoError(tb, err)
	tb.Cleanup(func() {
		if err := local.Close(); err != nil {
			tb.Errorf("stop the installation: %v", err)
		}
		if tb.Failed() {
			tb.Logf("the end of the functions' log:\n%s", log.Tail())
		}
	})
	c := Connect(tb, opts.Dir)
	c.Local = local
	return c
}

// Restart stops an installation that runs in this process, and starts it on the same data with another configuration.
func (c *Chute) Restart(config string) *Chute {
	c.tb.Helper()
	expect.NoError(c.tb, c.Local.Close())
	restarted := Start(c.tb, config, func(opts *dev.Options) { opts.Dir = c.Dir })
	restarted.AwaitConfig()
	return restarted
}

// Connect finds the installation that runs in dir.
func Connect(tb testing.TB, dir string) *Chute {
	tb.Helper()
	env, err := dev.Environment(dir)
	expect.NoError(tb, err)
	return connect(tb, dir, env)
}

// With returns the same installation, as seen with one variable changed.
func (c *Chute) With(name, value string) *Chute {
	c.tb.Helper()
	env := maps.Clone(c.Env)
	env[name] = value
	other := connect(c.tb, c.Dir, env)
	other.Local = c.Local
	return other
}

func connect(tb testing.TB, dir string, env map[string]string) *Chute {
	tb.Helper()
	settings, err := gcp.ReadSettings(env)
	expect.NoError(tb, err)
	clients, err := gcp.Connect(context.Background(), settings)
	expect.NoError(tb, err)
	tb.Cleanup(func() { _ = clients.Close() })
	return &Chute{Client: remote.New(clients), Dir: dir, Env: env, tb: tb}
}

// For returns the same installation, reporting to a subtest.
func (c *Chute) For(tb testing.TB) *Chute {
	other := *c
	other.tb = tb
	return &other
}

// Submit publishes a request and returns its job's id once it is recorded.
func (c *Chute) Submit(request string) string {
	c.tb.Helper()
	record, err := c.Client.Submit(c.tb.Context(), "test.job.yaml", []byte(request))
	expect.NoError(c.tb, err)
	return record.ID
}

// Publish sends messages to one of the installation's topics in one call.
func (c *Chute) Publish(topic string, messages ...*pubsubpb.PubsubMessage) {
	c.tb.Helper()
	// The client's own pauses grow so fast that a few short outages in a row use up its minute.
	retrySoon := gax.WithRetry(func() gax.Retryer {
		return gax.OnCodes([]codes.Code{codes.Unavailable}, gax.Backoff{Initial: 100 * time.Millisecond, Max: time.Second})
	})
	_, err := c.Cloud.PubSub.TopicAdminClient.Publish(
		c.tb.Context(),
		&pubsubpb.PublishRequest{Topic: c.Cloud.Settings.TopicName(topic), Messages: messages},
		retrySoon,
	)
	expect.NoError(c.tb, err)
}

// Upload writes an object, and returns its generation.
func (c *Chute) Upload(uri, content string) int64 {
	c.tb.Helper()
	at, err := api.ParseLocation(uri)
	expect.NoError(c.tb, err)
	writer := c.Cloud.Storage.Bucket(at.Bucket).Object(at.Name).NewWriter(c.tb.Context())
	writer.ChunkSize = 0
	_, err = io.WriteString(writer, content)
	expect.NoError(c.tb, err)
	expect.NoError(c.tb, writer.Close())
	return writer.Attrs().Generation
}

// Read returns an object's content.
func (c *Chute) Read(uri string) string {
	c.tb.Helper()
	at, err := api.ParseLocation(uri)
	expect.NoError(c.tb, err)
	reader, err := c.Cloud.Storage.Bucket(at.Bucket).Object(at.Name).NewReader(c.tb.Context())
	expect.NoError(c.tb, err)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	expect.NoError(c.tb, err)
	return string(content)
}

// WriteFile saves a file in a new temporary folder, and returns its path.
func WriteFile(tb testing.TB, name, content string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	expect.NoError(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}
