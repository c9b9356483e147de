package functions

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
)

func TestAnEventIsRefusedOnlyWhereARetryCanHelp(t *testing.T) {
	unreadable := &job.UnreadableError{Err: context.Canceled}
	forbidden := &googleapi.Error{Code: http.StatusForbidden}
	for name, test := range map[string]struct {
		topic string
		age   time.Duration
		err   error
		want  disposition
	}{
		"the store is down":            {gcp.Requests, time.Hour, status.Error(codes.Unavailable, ""), redeliver},
		"the store is down for a hint": {gcp.Batch, time.Hour, status.Error(codes.Unavailable, ""), redeliver},
		"Storage throttles":            {gcp.Uploads, time.Hour, &googleapi.Error{Code: 429}, redeliver},
		"a conflict":                   {gcp.Requests, time.Hour, job.ErrConflict, redeliver},
		"a grant may be on its way":    {gcp.Uploads, time.Minute, forbidden, redeliver},
		"the grant never came":         {gcp.Uploads, time.Hour, forbidden, deadLetter},
		"a requester-pays bucket":      {gcp.Uploads, 0, &googleapi.Error{Code: 400}, deadLetter},
		"an upload with no payload":    {gcp.Uploads, 0, errBadUpload, deadLetter},
		"the store refuses the record": {gcp.Requests, 0, status.Error(codes.InvalidArgument, ""), deadLetter},
		"a newer revision may read it": {gcp.Requests, time.Minute, unreadable, redeliver},
		"no revision has read it":      {gcp.Requests, time.Hour, unreadable, deadLetter},
		"a hint for a damaged record":  {gcp.Batch, 0, unreadable, drop},
		"a wake-up for one":            {gcp.Wake, 0, unreadable, drop},
		"a failed pass":                {gcp.Sweep, time.Hour, unreadable, redeliver},
		"no event":                     {gcp.Requests, 0, errNotAnEvent, drop},
		"more than Pub/Sub sends":      {gcp.Requests, 0, new(http.MaxBytesError), drop},
	} {
		if got := dispose(test.topic, test.age, fmt.Errorf("a step: %w", test.err)); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
