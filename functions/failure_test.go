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

	"github.com/chutejobs/chute/internal/cloud"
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
		"the store is down":            {cloud.Requests, time.Hour, status.Error(codes.Unavailable, ""), redeliver},
		"the store is down for a hint": {cloud.Batch, time.Hour, status.Error(codes.Unavailable, ""), redeliver},
		"Storage throttles":            {cloud.Uploads, time.Hour, &googleapi.Error{Code: 429}, redeliver},
		"a conflict":                   {cloud.Requests, time.Hour, job.ErrConflict, redeliver},
		"a grant may be on its way":    {cloud.Uploads, time.Minute, forbidden, redeliver},
		"the grant never came":         {cloud.Uploads, time.Hour, forbidden, deadLetter},
		"a requester-pays bucket":      {cloud.Uploads, 0, &googleapi.Error{Code: 400}, deadLetter},
		"an upload with no payload":    {cloud.Uploads, 0, errBadUpload, deadLetter},
		"the store refuses the record": {cloud.Requests, 0, status.Error(codes.InvalidArgument, ""), deadLetter},
		"a newer revision may read it": {cloud.Requests, time.Minute, unreadable, redeliver},
		"no revision has read it":      {cloud.Requests, time.Hour, unreadable, deadLetter},
		"a hint for a damaged record":  {cloud.Batch, 0, unreadable, drop},
		"a wake-up for one":            {cloud.Wake, 0, unreadable, drop},
		"a failed pass":                {cloud.Sweep, time.Hour, unreadable, redeliver},
		"no event":                     {cloud.Requests, 0, errNotAnEvent, drop},
		"more than Pub/Sub sends":      {cloud.Requests, 0, new(http.MaxBytesError), drop},
	} {
		if got := dispose(test.topic, test.age, fmt.Errorf("a step: %w", test.err)); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
