package resolve_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

func TestWhatTheAgentCannotDoIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	const copying = "staging: copy\nscript: x\n"
	for fields, want := range map[string]string{
		copying:                                                  "needs Chute's agent, and this installation has none",
		"staging: copy":                                          "staging: needs `command` or `script`",
		"staging: fuse":                                          "staging: `fuse` is unknown",
		"workdir: gs://b-1/a.tgz":                                "workdir: needs `command` or `script`",
		"workdir: ./trainer":                                     "is not of the form gs://BUCKET/OBJECT",
		"workdir: gs://b-1/a.zip":                                "must name a .tar.gz archive",
		"workdir: gs://b-1/a.tgz#sha256=abc":                     "64 lower-case hexadecimal digits",
		copying + "inputs: {A: gs://b-1/*/a}":                    "only be in the last part",
		copying + "inputs: {A: gs://b-1/**}":                     "** is no wildcard",
		copying + `inputs: {A: 'gs://b-1/*{{"*"}}'}`:             "both a wildcard and a * that stands for itself",
		"script: x\narray: {count: 1, table: gs://b-1/tables/a}": "array.table: needs `staging: copy`",
	} {
		req, err := request.Parse("", []byte("image: alpine\n"+fields))
		if err == nil {
			_, err = resolve.Resolve(req, new(config.Config).WithLocalTarget(), job.Origin{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", fields, err, want)
		}
	}
}
