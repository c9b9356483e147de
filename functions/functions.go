// Package functions holds the Cloud Functions. Each decodes its event and calls into internal.
//
// They have the Functions Framework's HTTP signature, because its CloudEvent
// signature reshapes a Pub/Sub push and answers 400, which is delivered again,
// to a body that it cannot read.
package functions

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/caarlos0/env/v11"
	"k8s.io/klog/v2"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/ops/accesscheck"
)

// Function is one Cloud Function.
type Function struct {
	Name string
	// Topic is pushed to the function.
	Topic  string
	handle func(ctx context.Context, a *app.App, message intake.Message) error
}

// All lists the functions.
func All() []Function {
	return []Function{
		{"OnRequest", gcp.Requests, onRequest},
		{"OnUpload", gcp.Uploads, onUpload},
		{"WatchBatch", gcp.Batch, watchBatch},
		{"WatchGKE", gcp.Wake, watchGKE},
		{"Sweep", gcp.Sweep, sweep},
	}
}

// Handler serves the function. It answers 204 to acknowledge an event, and 500 to have it delivered again.
func (f Function) Handler(a *app.App) http.HandlerFunc {
	log := a.Log.With("function", f.Name)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.Error(w, "events are sent with POST", http.StatusMethodNotAllowed)
			return
		}
		var message intake.Message
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err == nil {
			message, err = f.serve(r.Context(), a, r.Header, body)
		}
		if err != nil {
			err = f.handleFailure(r.Context(), a, message, err)
		}
		if err != nil {
			log.ErrorContext(r.Context(), "the event will be delivered again", "error", err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// serve handles a call, and returns its message if it holds one. Every function answers `chute doctor`.
func (f Function) serve(ctx context.Context, a *app.App, header http.Header, body []byte) (intake.Message, error) {
	if f.Topic == gcp.Sweep && len(body) == 0 {
		return intake.Message{}, scheduledSweep(ctx, a)
	}
	message, err := f.readMessage(a.Clients.Settings, header, body)
	switch {
	case err != nil:
		return message, err
	case message.Attributes[topics.AttrAction] == accesscheck.Action:
		return message, accesscheck.Answer(ctx, a, f.Name)
	default:
		return message, f.handle(ctx, a, message)
	}
}

// Deployed serves the function for the installation that the environment names.
// A process that is started as this function exits at once if its settings are bad.
func (f Function) Deployed() http.HandlerFunc {
	if os.Getenv("FUNCTION_TARGET") == f.Name {
		deployed()
	}
	return func(w http.ResponseWriter, r *http.Request) { f.Handler(deployed())(w, r) }
}

var deployed = sync.OnceValue(func() *app.App {
	a, err := connect(context.Background())
	if err != nil {
		logwriter.New(os.Stdout).Error("cannot start", "error", err)
		os.Exit(1)
	}
	return a
})

func connect(ctx context.Context) (*app.App, error) {
	settings, err := gcp.ReadSettings(env.ToMap(os.Environ()))
	if err != nil {
		return nil, err
	}
	if settings.Inbox == "" || settings.ConfigFile == "" {
		return nil, errors.New("CHUTE_INBOX and CHUTE_CONFIG must be set")
	}
	cfg, err := app.LoadConfig(settings.ConfigFile, settings.Inbox)
	if err != nil {
		return nil, err
	}
	cfg.Agent = settings.FindAgent
	clients, err := gcp.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	log := logwriter.New(os.Stdout)
	// Otherwise client-go writes plain text, which Cloud Logging shows without a severity.
	klog.SetSlogLogger(log)
	return app.New(clients, cfg, log), nil
}
