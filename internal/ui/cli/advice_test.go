package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// No stand-in checks credentials, so these errors are made by hand.
func TestGooglesErrorsGetANextStep(t *testing.T) {
	for code, want := range map[codes.Code]string{
		codes.Unauthenticated:  "gcloud auth",
		codes.PermissionDenied: "submitters",
		codes.NotFound:         "--installation",
		codes.Unavailable:      "connection",
	} {
		err := errors.Join(fmt.Errorf("list jobs: %w", status.Error(code, "no")), nil)
		if got := nextStep(err); !strings.Contains(got, want) {
			t.Errorf("for %s the next step is %q, want one with %q", code, got, want)
		}
	}
	if got := nextStep(errors.New("a.yaml:2: unknown field")); got != "" {
		t.Errorf("an error of Chute's own gets %q", got)
	}
}
