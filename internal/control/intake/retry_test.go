package intake_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

func TestARedeliveryNamesTheRetryAfterACrash(t *testing.T) {
	f := newFixture(t, low)
	f.send(good)
	f.fail(keyedID)
	f.beforeSave = func(r *job.Record) error {
		if r.ID == keyedID {
			return errDown
		}
		return nil
	}
	retry := f.action(topics.ActionRetry, keyedID, "second")
	if err := f.Message(t.Context(), retry); !errors.Is(err, errDown) {
		t.Fatalf("the error is %v, want the message to come again", err)
	}
	f.beforeSave = nil
	f.deliver(retry)
	expect.Equal(t, "retriedAs", f.records[keyedID].RetriedAs, api.JobID("a", "second"))
	expect.Equal(t, "records", len(f.records), 2)

	f.deliver(f.action(topics.ActionRetry, keyedID, "third"))
	expect.Equal(t, "retriedAs", f.records[keyedID].RetriedAs, api.JobID("a", "third"))
	f.expectNoChange(func() { f.deliver(retry) })
}

func TestARejectedRetryLeavesTheJobAsNotRunAgain(t *testing.T) {
	f := newFixture(t, raised)
	f.send(large)
	f.fail(keyedID)
	f.configure(low)
	f.deliver(f.action(topics.ActionRetry, keyedID, "second"))
	expect.Equal(t, "retriedAs", f.records[keyedID].RetriedAs, "")
	f.configure(raised)
	f.deliver(f.action(topics.ActionRetry, keyedID, "second"))
	expect.Equal(t, "the retry", f.records[f.records[keyedID].RetriedAs].State, api.Queued)
	expect.Equal(t, "records", len(f.records), 2)
}

func TestARetryWaitsForTheLatestRetryOfEachDependency(t *testing.T) {
	f := newFixture(t, low)
	second, third, absent := api.JobID("a", "second"), api.JobID("a", "third"), api.JobID("absent", "k")
	f.send(good)
	f.send(fmt.Sprintf("{name: b, key: k, image: alpine, after: [%s, %s, %s]}", keyedID, absent, second))
	f.fail(keyedID)
	f.fail(api.JobID("b", "k"))
	f.deliver(f.action(topics.ActionRetry, keyedID, "second"))
	f.fail(second)
	f.deliver(f.action(topics.ActionRetry, second, "third"))

	retry := f.deliver(f.action(topics.ActionRetry, api.JobID("b", "k"), "second"))
	expect.Equal(t, "after", f.records[api.JobID("b", "second")].Spec.After, []string{third, absent})

	f.fail(third)
	f.deliver(f.action(topics.ActionRetry, third, "fourth"))
	f.expectNoChange(func() { f.deliver(retry) })
}

func TestARetryUsesTodaysRuleOnlyIfAsked(t *testing.T) {
	const rules = "rules: [{name: r, match: %q, job: {image: alpine, script: %s}}]"
	f := newFixture(t, fmt.Sprintf(rules, "*", "old"))
	f.notify(f.put("a.txt", "x"))
	id := f.only().ID
	f.fail(id)
	byCurrentRule := func(key string) job.Record {
		m := f.action(topics.ActionRetry, id, key)
		m.Attributes[topics.AttrRule] = topics.CurrentRule
		f.deliver(m)
		return f.records[api.JobID("r", key)]
	}

	f.configure(fmt.Sprintf(rules, "*", "new"))
	f.deliver(f.action(topics.ActionRetry, id, "plain"))
	expect.Equal(t, "script", f.records[api.JobID("r", "plain")].Spec.Roles[0].Script, "old")
	expect.Equal(t, "script", byCurrentRule("current").Spec.Roles[0].Script, "new")

	f.configure(fmt.Sprintf(rules, "*.csv", "newer"))
	f.expectNoChange(func() { byCurrentRule("current") })
	if got := byCurrentRule("unmatched"); got.State != api.Rejected || !strings.Contains(got.Message, "*.csv") {
		t.Errorf("the retry is %s: %s", got.State, got.Message)
	}
}
