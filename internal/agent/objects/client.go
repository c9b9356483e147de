// Package objects is the agent's client of Cloud Storage. It streams, checks checksums, and repeats calls that may pass.
//
// It is built on the generated JSON client, which links far less than cloud.google.com/go/storage does.
package objects

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/chutejobs/chute/api"
)

// patience is how long the client waits for credentials, for an answer, or for a fault to pass.
const patience = time.Minute

// Client calls Cloud Storage as the job's service account.
type Client struct {
	// BillingProjects says, by bucket, who pays for the calls to a requester-pays bucket.
	BillingProjects map[string]string

	objects *storage.ObjectsService
	// chunkBuffers has an entry for each upload that holds a chunk in memory.
	chunkBuffers chan struct{}
}

// Connect waits for the machine's credentials, unless STORAGE_EMULATOR_HOST names a stand-in.
// A key file or a proxy in the environment is meant for the job's program, and is not used.
func Connect(ctx context.Context) (*Client, error) {
	// This speaks HTTP/1.1, which leaves the buffering of a download to the kernel.
	var transport http.RoundTripper = &http.Transport{
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: patience / 2,
		IdleConnTimeout:       patience,
		MaxIdleConnsPerHost:   64,
	}
	endpoint := strings.TrimSuffix(os.Getenv("STORAGE_EMULATOR_HOST"), "/")
	switch {
	case endpoint == "":
		tokens, err := awaitCredentials(ctx)
		if err != nil {
			return nil, err
		}
		endpoint, transport = "https://storage.googleapis.com", &oauth2.Transport{Source: tokens, Base: transport}
	case !strings.Contains(endpoint, "://"):
		endpoint = "http://" + endpoint
	}
	service, err := storage.NewService(ctx,
		option.WithEndpoint(endpoint+"/storage/v1/"), option.WithHTTPClient(&http.Client{Transport: asStored{transport}}))
	if err != nil {
		return nil, fmt.Errorf("connect to Cloud Storage: %w", err)
	}
	return &Client{objects: service.Objects, chunkBuffers: make(chan struct{}, 2)}, nil
}

// List returns the names that start with a prefix. Unless it is recursive, it leaves out those with a further slash.
func (c *Client) List(ctx context.Context, prefix api.Location, recursive bool) ([]string, error) {
	call := c.objects.List(prefix.Bucket).Prefix(prefix.Name).Fields("nextPageToken", "items(name)").Context(ctx)
	if !recursive {
		call.Delimiter("/")
	}
	var names []string
	for {
		page, err := retry(ctx, func() (*storage.Objects, error) { return call.Do(c.billing(prefix)...) })
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", prefix, err)
		}
		for _, object := range page.Items {
			names = append(names, object.Name)
		}
		if page.NextPageToken == "" {
			return names, nil
		}
		call.PageToken(page.NextPageToken)
	}
}

// Exists reports whether there is an object.
func (c *Client) Exists(ctx context.Context, at api.Location) (bool, error) {
	_, err := retry(ctx, func() (*storage.Object, error) { return c.stat(ctx, at) })
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("look for %s: %w", at, err)
	}
	return true, nil
}

func (c *Client) stat(ctx context.Context, at api.Location) (*storage.Object, error) {
	return c.objects.Get(at.Bucket, at.Name).Context(ctx).Do(c.billing(at)...)
}

func (c *Client) billing(at api.Location) []googleapi.CallOption {
	if project := c.BillingProjects[at.Bucket]; project != "" {
		return []googleapi.CallOption{googleapi.QueryParameter("userProject", project)}
	}
	return nil
}

// IsRefusal reports whether Cloud Storage gave an answer that asking again would not change.
func IsRefusal(err error) bool {
	switch status := statusOf(err); status {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests:
		return false
	default:
		return status >= http.StatusBadRequest && status < http.StatusInternalServerError
	}
}

// statusOf is 0 for an error that is not an answer.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code
	}
	return 0
}

// retry repeats a call until it passes or is refused. It counts tries and not time, since one upload can take hours.
func retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3, MaxInterval: patience / 4,
	}
	return backoff.Retry(ctx, func() (T, error) {
		result, err := call()
		if IsRefusal(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(12), backoff.WithMaxElapsedTime(0))
}
