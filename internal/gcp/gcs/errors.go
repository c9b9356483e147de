package gcs

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"

	"github.com/chutejobs/chute/internal/job"
)

// statusClientClosed is Google's status for a call that was cancelled on its way.
const statusClientClosed = 499

func isAbsent(err error) bool {
	return errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist)
}

// statusOf returns 0 for an error that is not an answer of Cloud Storage.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code
	}
	return 0
}

func isForbidden(err error) bool { return statusOf(err) == http.StatusForbidden }

// isRefused reports whether the call itself is at fault, whoever makes it and however often.
func isRefused(err error) bool {
	switch status := statusOf(err); status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return false // These are about Chute's credentials, and the job has its own.
	case http.StatusRequestTimeout, http.StatusTooManyRequests, statusClientClosed:
		return false
	default:
		return status >= http.StatusBadRequest && status < http.StatusInternalServerError
	}
}

// withAdvice names the setting that a requester-pays bucket needs. Only the answer's text tells that case apart.
func withAdvice(err error) error {
	if isRefused(err) && strings.Contains(strings.ToLower(err.Error()), "requester pays") {
		return fmt.Errorf("%w; list the bucket under `requesterPays` in the configuration", err)
	}
	return err
}

// readError marks the failure of a read that a later try would get too.
func readError(err error) error {
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return fmt.Errorf("%w: %w", job.ErrNoObject, err)
	case isAbsent(err):
		return job.ErrNoObject
	case isForbidden(err), isRefused(err):
		return fmt.Errorf("%w: %w", job.ErrDenied, withAdvice(err))
	}
	return err
}
