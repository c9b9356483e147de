package intake_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

func TestARedeliveredNoticeOfAReplacedJobFileChangesNothing(t *testing.T) {
	for name, content := range map[string]string{
		"named":             "{name: b, image: alpine}",
		"unnamed":           "{image: alpine}",
		"keyed":             "{name: b, key: k, image: alpine}",
		"a duplicate":       good,
		"a key conflict":    large,
		"faulty, and named": "{name: b, imgae: alpine}",
		"faulty, and keyed": "{name: b, key: k, imgae: alpine}",
		"not text":          "\xff\x00",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, raised)
			f.send(good)
			first := f.notify(f.put("a.job.yaml", content))
			f.put("a.job.yaml", "other")
			f.expectNoChange(func() { f.notify(first) })
		})
	}
}

func TestAJobFileThatWasReadRunsEvenIfItIsReplacedBeforeItIsRecorded(t *testing.T) {
	f := newFixture(t, low)
	first := f.put("run/a.job.yaml", "{name: b, image: alpine, inputs: {IN: data.txt}}")
	f.beforeSave = func(*job.Record) error { return errDown }
	if err := f.Upload(t.Context(), first); !errors.Is(err, errDown) {
		t.Fatalf("the error is %v", err)
	}
	f.beforeSave = nil
	f.put(first.Name, "other")
	f.notify(first)
	expect.Equal(t, "input", f.only().Spec.Inputs["IN"].Name, "run/data.txt")
}

func TestAJobFileThatWasNeverReadIsRejectedAndDoesNotAlsoRun(t *testing.T) {
	f := newFixture(t, low)
	first := f.put("a.job.yaml", good)
	original := f.files[first.Name]
	f.put(first.Name, "other")
	f.notify(first)
	if got := f.only(); got.State != api.Rejected || !strings.Contains(got.Message, "deleted or replaced") {
		t.Errorf("the job is %s: %s", got.State, got.Message)
	}
	// This is what a delivery sees that read the file in time, and then stalled.
	f.files[first.Name] = original
	f.expectNoChange(func() { f.notify(first) })
}
