package gcp

import (
	"errors"
	"net/http"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// IsDenied reports whether a Google service refused a call for want of a grant.
func IsDenied(err error) bool {
	answer, _ := errors.AsType[*googleapi.Error](err)
	return status.Code(err) == codes.PermissionDenied || answer != nil && answer.Code == http.StatusForbidden
}
