package resolve_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
	"github.com/chutejobs/chute/test/expect"
)

func TestWhatMountsNeedIsOnTheRecord(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse("chute.yaml", []byte("requesterPays: {paid: 123456789012, other: acme-research}"))
	expect.NoError(t, err)
	paid := map[string]string{"paid": "123456789012"}
	for fields, want := range map[string]struct {
		projects map[string]string
		format   int
		warning  string
	}{
		`outputs: {A: "gs://free/a/b,c"}`:                         {nil, 1, ""},
		`inputs: {A: gs://paid/a}`:                                {paid, 2, ""},
		`script: x, array: {tasks: [{inputs: {A: gs://paid/a}}]}`: {paid, 2, ""},
		`script: x, outputs: {A: "gs://free/a,b/"}`:               {nil, 2, ""},
		`command: [x], outputs: {A: "gs://free/a b/"}`:            {nil, 1, "needs /bin/sh"},
		`outputs: {A: "gs://free/a b/"}`:                          {nil, 1, "the program must make it"},
	} {
		req, err := request.Parse("a.job.yaml", []byte("{image: alpine, "+fields+"}"))
		expect.NoError(t, err)
		spec, err := resolve.Resolve(req, cfg.WithLocalTarget(), job.Origin{})
		expect.NoError(t, err)
		expect.Equal(t, fields+": projects", spec.BillingProjects, want.projects)
		expect.Equal(t, fields+": format", (&job.Record{Spec: &spec}).Format(), want.format)
		if got := strings.Join(spec.Warnings, "\n"); !strings.Contains(got, want.warning) || want.warning == "" && got != "" {
			t.Errorf("%s: the warnings are %q, want %q", fields, got, want.warning)
		}
	}
}

func TestOnlyAProjectsNameCanPay(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{`paid: "acme-research,ro"`, `paid: ""`, `paid: "example.com:acme"`, `"gs://paid": acme-research`} {
		_, err := config.Parse("chute.yaml", []byte("requesterPays: {"+entry+"}"))
		if err == nil || !strings.Contains(err.Error(), "requesterPays") {
			t.Errorf("%s gives %v", entry, err)
		}
	}
}
