// Package console is the web page on which people follow jobs.
//
// Every address is a whole page that the server renders. A small script keeps
// pages live by fetching them again, so there is no API, and the browser keeps only the reader's place.
//
// The handler acts with its client's credentials. Serve it behind a guard that
// refuses other sites' requests.
package console

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// securityPolicy lets a page load only the console's own files, and lets no other page frame it.
const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// pageTimeout ends the retries of Google's clients while someone still waits for the page.
const pageTimeout = 30 * time.Second

//go:embed static templates
var assets embed.FS

type console struct {
	chute     *remote.Client
	settings  gcp.Settings
	templates *template.Template
}

// New returns the console of the client's installation.
func New(chute *remote.Client) http.Handler {
	c := &console{chute: chute, settings: chute.Cloud.Settings}
	c.templates = template.Must(template.New("").Funcs(c.functions()).ParseFS(assets, "templates/*.html"))
	routes := http.NewServeMux()
	routes.Handle("GET /static/", http.FileServerFS(assets))
	routes.HandleFunc("GET /jobs/{id}/log.txt", c.wholeLog)
	routes.HandleFunc("GET /jobs/{id}/download", c.download)
	for pattern, load := range map[string]loader{
		"GET /{$}":                 c.jobs,
		"GET /activity":            c.activity,
		"GET /costs":               c.costs,
		"GET /find":                c.find,
		"GET /jobs/{id}":           c.job,
		"GET /jobs/{id}/log":       c.log,
		"GET /jobs/{id}/outputs":   c.outputs,
		"GET /jobs/{id}/output":    c.preview,
		"GET /jobs/{id}/items":     c.grid,
		"POST /jobs/{id}/cancel":   c.cancel,
		"POST /jobs/{id}/retry":    c.retry,
		"GET /queues":              c.queues,
		"GET /queues/{queue}/line": c.line,
		"GET /queues/{queue}/held": c.held,
		"GET /holds":               c.holds,
		"GET /schedules":           c.schedules,
		"GET /clusters":            c.clusters,
		"GET /":                    noSuchPage,
	} {
		routes.HandleFunc(pattern, c.serve(load))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

// A view is the data of a page.
type view interface {
	// template names the file that draws it.
	template() string
}

// redirect is the view that sends the browser elsewhere.
type redirect string

func (redirect) template() string { return "" }

type loader func(context.Context, *http.Request) (view, error)

func (c *console) serve(load loader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		status := http.StatusOK
		page, err := load(ctx, r)
		if err != nil {
			trouble := explainError(err)
			page, status = trouble, trouble.status
		}
		if to, ok := page.(redirect); ok {
			http.Redirect(w, r, string(to), http.StatusSeeOther)
			return
		}
		var html bytes.Buffer
		if err := c.templates.ExecuteTemplate(&html, page.template(), page); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, display.Harmless(html.String())) // It fails only if the browser has left.
	}
}

// badRequest is a fault in an address or a form.
type badRequest struct{ error }

var errNoSuchPage = errors.New("the console has no page at this address")

func noSuchPage(context.Context, *http.Request) (view, error) { return nil, errNoSuchPage }

type errorPage struct {
	status                 int
	Title, Message, Advice string
}

func (errorPage) template() string { return "error.html" }

func explainError(err error) errorPage {
	_, isBad := errors.AsType[badRequest](err)
	_, isUnreadable := errors.AsType[*job.UnreadableError](err)
	switch message := err.Error(); {
	case isUnreadable:
		return errorPage{http.StatusInternalServerError, "The job's record cannot be read", message, ""}
	case isBad:
		return errorPage{http.StatusBadRequest, "That cannot be shown", message, ""}
	case errors.Is(err, errNoSuchPage), errors.Is(err, remote.ErrNoScope):
		return errorPage{http.StatusNotFound, "No such page", message, ""}
	case errors.Is(err, job.ErrNotFound):
		const advice = "A job appears once its request is recorded, and is kept after its end for the retention, 30 days by default."
		return errorPage{http.StatusNotFound, "No such job", message, advice}
	case errors.Is(err, remote.ErrNoOutput):
		return errorPage{http.StatusNotFound, "No such output", message, ""}
	case errors.Is(err, job.ErrDenied):
		return errorPage{http.StatusForbidden, "Cloud Storage refused", message, "The console reads files with your credentials."}
	case errors.Is(err, remote.ErrRejected):
		return errorPage{http.StatusForbidden, "The installation refused", message, ""}
	case errors.Is(err, intake.ErrCannotRetry):
		return errorPage{http.StatusConflict, "The job was not started again", message, ""}
	default:
		const advice = "Reload to try again. If this lasts, `chute doctor` looks for the cause."
		return errorPage{http.StatusBadGateway, "The installation did not answer", message, advice}
	}
}
