// Package functions holds the Cloud Functions. Each decodes its event and calls into internal.
//
// They have the Functions Framework's HTTP signature, because its CloudEvent
// signature reshapes a Pub/Sub push and answers 400, which is delivered again,
// to a body that it cannot read.
package functions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/caarlos0/env/v11"
	"k8s.io/klog/v2"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/ops/accesscheck"
)

// maxBody holds Pub/Sub's largest message in base64.
const maxBody = 16 << 20

// Function is one Cloud Function.
type Function struct {
	Name string
	// Topic is pushed to the function.
	Topic  string
	handle func(ctx context.Context, a *app.App, e event) error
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
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		e := event{cloudEventType: r.Header.Get("Ce-Type"), cloudEventTime: r.Header.Get("Ce-Time"), body: body}
		e.isStorageEvent = f.Topic == gcp.Uploads && strings.HasPrefix(e.cloudEventType, eventarcStorage)
		if f.Topic == gcp.Requests {
			e.queue = a.Clients.Settings.QueueOfSubscription(e.subscription())
		}
		if err == nil {
			err = f.serve(r.Context(), a, e)
		}
		if err != nil {
			err = f.handleFailure(r.Context(), a, e, err)
		}
		if err != nil {
			log.ErrorContext(r.Context(), "the event will be delivered again", "error", err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// handleFailure returns nil if the event can be acknowledged in spite of its failure.
func (f Function) handleFailure(ctx context.Context, a *app.App, e event, failure error) error {
	log := a.Log.With("function", f.Name, "error", failure)
	message, _ := e.message() // A call that holds none is never a dead letter.
	switch dispose(f.Topic, time.Since(message.PublishTime), failure) {
	case drop:
		log.ErrorContext(ctx, "dropped a call that no retry could fix")
		return nil
	case deadLetter:
		topic := f.Topic
		if e.queue != "" {
			topic = gcp.RequestsTopic(e.queue)
		}
		if err := keepDeadLetter(ctx, a.Clients, topic, message); err != nil {
			return errors.Join(failure, fmt.Errorf("keep the dead letter: %w", err))
		}
		log.ErrorContext(ctx, "kept as a dead letter an event that no retry could fix", "messageId", message.ID)
		return nil
	default:
		return failure
	}
}

// serve answers `chute doctor`, as every function does, and handles any other event.
func (f Function) serve(ctx context.Context, a *app.App, e event) error {
	if message, err := e.message(); err == nil && message.Attributes[topics.AttrAction] == accesscheck.Action {
		return accesscheck.Answer(ctx, a, f.Name)
	}
	return f.handle(ctx, a, e)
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

// event is the body of a call, from a Pub/Sub push or from Eventarc.
type event struct {
	cloudEventType string
	cloudEventTime string
	// isStorageEvent is set for Eventarc's storage events, which only OnUpload takes.
	isStorageEvent bool
	// queue is the restricted queue whose subscription pushed the event, if any.
	queue string
	body  []byte
}

var errNotAnEvent = errors.New("the body is not an event that this function takes")

// message reads a Pub/Sub message, which a push and Eventarc wrap alike.
func (e event) message() (intake.Message, error) {
	if e.isStorageEvent {
		return e.notification(), nil
	}
	var envelope struct {
		Message intake.Message `json:"message"`
	}
	if err := json.Unmarshal(e.body, &envelope); err != nil {
		return intake.Message{}, fmt.Errorf("%w: %w", errNotAnEvent, err)
	}
	if envelope.Message.ID == "" {
		return intake.Message{}, fmt.Errorf("%w: it holds no Pub/Sub message", errNotAnEvent)
	}
	return envelope.Message, nil
}
