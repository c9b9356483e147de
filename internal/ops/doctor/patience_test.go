package doctor

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/config"
)

func TestAFaultThatMayPassIsAskedAboutUntilThePatienceEnds(t *testing.T) {
	const patience = 7 * time.Minute
	denied := status.Error(codes.PermissionDenied, "denied")
	building := status.Error(codes.FailedPrecondition, "That index is currently building and cannot be used yet.")
	for name, test := range map[string]struct {
		err             error
		lasts, from, to time.Duration
		remains         bool
	}{
		"a new grant":             {denied, time.Minute, time.Minute, time.Minute + longestPause, false},
		"a new grant on a bucket": {&googleapi.Error{Code: http.StatusForbidden}, 1, 1, longestPause, false},
		"a new index":             {building, 1, 1, longestPause, false},
		"a grant that is missing": {denied, time.Hour, patience, patience, true},
		"any other fault":         {errors.New("its filter drops messages"), time.Hour, 0, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			begun := time.Now()
			found := askAgain(t.Context(), begun.Add(patience), func(context.Context) []Finding {
				if time.Since(begun) >= test.lasts {
					return []Finding{{Subject: name}}
				}
				return []Finding{newFinding(name, test.err, "")}
			})
			if took := time.Since(begun); took < test.from || took > test.to || (found[0].Fault != "") != test.remains {
				t.Errorf("%s: got %+v after %s", name, found, took)
			}
		})
	}
}

func TestARefusedAccountOfAnotherProjectNamesThePolicy(t *testing.T) {
	for account, want := range map[string]bool{
		"jobs@other.iam.gserviceaccount.com": true, "jobs@acme.iam.gserviceaccount.com": false, "": false,
	} {
		cfg, err := config.Parse("chute.yaml",
			[]byte("targets: [{name: a, batch: {region: us-central1, serviceAccount: '"+account+"'}}]"))
		if err != nil {
			t.Fatal(err)
		}
		advice := crossProjectAdvice("acme", cfg.Targets[0], api.ReasonBackendRefused)
		if strings.Contains(advice, "iam.disableCrossProjectServiceAccountUsage") != want {
			t.Errorf("%q: got %q", account, advice)
		}
	}
}
