package intake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

const (
	twoTeams = "queues: {web: {restricted: true}, lab: {restricted: true}, open: {}}\n"
	inWeb    = "{image: alpine, key: k, queue: web}"
)

var webID = api.JobID("", "k")

func ruleIn(queue string) string {
	return twoTeams + "rules: [{name: r, match: '*.txt', job: {image: alpine, queue: " + queue + "}}]"
}

// from delivers a message on a restricted queue's topic, or on the shared one, and returns the answer if there is one.
func (f *fixture) from(queue string, m intake.Message) job.Receipt {
	f.t.Helper()
	m.Queue, m.Attributes[topics.AttrReply] = queue, m.ID
	f.deliver(m)
	return f.receipts[intake.AnswerKey(m.ID)]
}

func (f *fixture) sendFrom(queue, body string) job.Receipt {
	f.t.Helper()
	return f.from(queue, f.message(body, map[string]string{"queue": "web", "subscription": "chute-requests.web"}))
}

func (f *fixture) expectDenied(answer job.Receipt) {
	f.t.Helper()
	if answer.Reason != api.ReasonDenied || !strings.Contains(answer.Message, "chute-requests.web") {
		f.t.Errorf("the answer is %+v, want a denial that names the queue's topic", answer)
	}
}

func TestOnlyItsOwnTopicReachesARestrictedQueue(t *testing.T) {
	for _, stranger := range []string{"", "lab"} {
		t.Run("from "+stranger, func(t *testing.T) {
			f := newFixture(t, twoTeams)
			f.expectDenied(f.sendFrom(stranger, inWeb))
			// Not even a member can run what a stranger sent.
			f.from("web", f.action(topics.ActionResubmit, webID, ""))
			expect.Equal(t, "the stranger's request", f.only().State, api.Rejected)

			f.sendFrom("web", inWeb)
			expect.Equal(t, "the job that takes the rejection's id", f.only().State, api.Queued)
			f.expectNoChange(func() {
				f.expectDenied(f.from(stranger, f.action(topics.ActionCancel, webID, "")))
				f.expectDenied(f.from(stranger, f.action(topics.ActionAbandon, webID, "")))
			})
			f.from("web", f.action(topics.ActionCancel, webID, ""))
			expect.Equal(t, "cancelled", f.only().CancelRequested, true)

			f.fail(webID)
			f.expectDenied(f.from(stranger, f.action(topics.ActionRetry, webID, "again")))
			expect.Equal(t, "the retry", f.records[webID].RetriedAs, "")
			retry := f.from("web", f.action(topics.ActionRetry, webID, "again"))
			expect.Equal(t, "the member's retry", f.records[retry.JobID].State, api.Queued)
		})
	}
}

func TestTheDefaultQueueCanBeRestricted(t *testing.T) {
	f := newFixture(t, "queues: {default: {restricted: true}}")
	expect.Equal(t, "the reason", f.sendFrom("", "{image: alpine, key: k}").Reason, api.ReasonDenied)
	f.sendFrom("default", "{image: alpine, key: k}")
	expect.Equal(t, "the state", f.only().State, api.Queued)
}

func TestAJobFileCannotNameARestrictedQueue(t *testing.T) {
	f := newFixture(t, twoTeams)
	f.notify(f.put("a.job.yaml", inWeb))
	expect.Equal(t, "the reason", f.only().Reason, api.ReasonDenied)
}

func TestAStrangerCannotResubmitAMembersRejection(t *testing.T) {
	f := newFixture(t, "queues: {web: {restricted: true, limits: {cpu: 1}}}")
	f.sendFrom("web", "{image: alpine, key: k, queue: web, resources: {cpu: 2}}")
	f.configure(twoTeams)
	f.expectNoChange(func() { f.expectDenied(f.from("", f.action(topics.ActionResubmit, webID, ""))) })
	f.from("web", f.action(topics.ActionResubmit, webID, ""))
	expect.Equal(t, "the state", f.only().State, api.Queued)
}

func TestARuleAndItsBackfillReachTheQueueButItsJobsAreGuarded(t *testing.T) {
	f := newFixture(t, ruleIn("web"))
	f.notify(f.put("a.txt", "a"))
	id := f.only().ID
	expect.NoError(t, f.Backfill(t.Context(), f.put("b.txt", "b"), "r"))
	expect.Equal(t, "jobs", len(f.records), 2)
	for _, record := range f.records {
		expect.Equal(t, "the state", record.State, api.Queued)
	}
	f.fail(id)
	f.expectDenied(f.from("", f.action(topics.ActionRetry, id, "again")))
}

func TestTheCurrentRuleIsNoWayIntoOrOutOfAQueue(t *testing.T) {
	for _, move := range [][2]string{{"open", "web"}, {"web", "open"}} {
		t.Run(move[0]+" to "+move[1], func(t *testing.T) {
			f := newFixture(t, ruleIn(move[0]))
			f.notify(f.put("a.txt", "a"))
			id := f.only().ID
			f.fail(id)
			f.configure(ruleIn(move[1]))
			retry := func(queue string) job.Receipt {
				m := f.action(topics.ActionRetry, id, "again")
				m.Attributes[topics.AttrRule] = topics.CurrentRule
				return f.from(queue, m)
			}
			f.expectDenied(retry(""))
			again := f.records[retry("web").JobID]
			expect.Equal(t, "the member's retry", fmt.Sprint(again.State, " in ", again.Queue), "Queued in "+move[1])
		})
	}
}

func TestAnEarlyCancelBindsOnlyWhatItsTopicMayCancel(t *testing.T) {
	for _, test := range []struct {
		cancels []string
		queue   string
		binds   bool
	}{
		{[]string{""}, "web", false},
		{[]string{"lab"}, "web", false},
		{[]string{"web"}, "web", true},
		{[]string{"", "lab", "web"}, "web", true},
		{[]string{"web", ""}, "web", true},
		{[]string{""}, "open", true},
		{[]string{"lab"}, "open", true},
	} {
		for _, rejectedAt := range []string{"never", "before the cancel", "after the cancel"} {
			t.Run(fmt.Sprintf("%q in %s, rejected %s", test.cancels, test.queue, rejectedAt), func(t *testing.T) {
				f := newFixture(t, twoTeams)
				if rejectedAt == "before the cancel" {
					f.send("{key: k, imag: alpine}")
				}
				for _, queue := range test.cancels {
					f.from(queue, f.action(topics.ActionCancel, webID, ""))
				}
				if rejectedAt == "after the cancel" {
					f.send("{key: k, imag: alpine}")
				}
				f.sendFrom("web", "{image: alpine, key: k, queue: "+test.queue+"}")
				expect.Equal(t, "the state", f.only().State, api.Queued)
				expect.Equal(t, "cancelled", f.only().CancelRequested, test.binds)
			})
		}
	}
}

func TestACancelThatARestrictedJobOvertakesIsRefused(t *testing.T) {
	f := newFixture(t, twoTeams)
	f.beforeSave = func(*job.Record) error {
		f.beforeSave = nil
		f.sendFrom("web", inWeb)
		return nil
	}
	f.expectDenied(f.from("", f.action(topics.ActionCancel, webID, "")))
	expect.Equal(t, "cancelled", f.only().CancelRequested, false)
}

// Ids do not depend on the queue, so this cannot be prevented.
func TestAMemberIsToldIfAnOpenJobHasTakenItsKey(t *testing.T) {
	f := newFixture(t, twoTeams)
	f.send("{image: alpine, key: k}")
	expect.Equal(t, "the reason", f.sendFrom("web", inWeb).Reason, api.ReasonKeyConflict)
}

func TestTheSubmitterIsNoPartOfARequestsIdentity(t *testing.T) {
	f := newFixture(t, "")
	sendAs := func(name string) {
		f.deliver(f.message("{image: alpine, key: k}", map[string]string{topics.AttrSubmittedBy: name}))
	}
	sendAs("ops\n\x1b" + strings.Repeat("é", 200))
	f.expectNoChange(func() { sendAs("another") })
	expect.Equal(t, "submittedBy", f.only().SubmittedBy, "ops "+strings.Repeat("é", 126))
}
