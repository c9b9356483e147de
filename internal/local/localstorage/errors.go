package localstorage

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/api/googleapi"
)

func refuse(code int, reason, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &googleapi.Error{Code: code, Message: message, Errors: []googleapi.ErrorItem{{Reason: reason, Message: message}}}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "invalid", format, args...)
}

func conditionNotMet(format string, args ...any) error {
	return refuse(http.StatusPreconditionFailed, "conditionNotMet", format, args...)
}

// notImplemented has status 400, since Google's clients would repeat a call without end after a 501.
func notImplemented(what string) error {
	return refuse(http.StatusBadRequest, "notImplemented", "local storage does not implement %s", what)
}

func errNoObject(o object) error {
	return refuse(http.StatusNotFound, "notFound", "No such object: %s/%s", o.bucket, o.name)
}

func writeError(w http.ResponseWriter, err error) {
	refusal := &googleapi.Error{Code: http.StatusInternalServerError, Message: err.Error()}
	errors.As(err, &refusal)
	var body struct {
		Error struct {
			Code    int                   `json:"code"`
			Message string                `json:"message"`
			Errors  []googleapi.ErrorItem `json:"errors,omitempty"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message, body.Error.Errors = refusal.Code, refusal.Message, refusal.Errors
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Code)
	_ = json.NewEncoder(w).Encode(body) // A client that has left needs no reply.
}
