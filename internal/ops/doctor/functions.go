package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/ops/accesscheck"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// overdue is many sweeps past a job's timer.
const overdue = 10 * time.Minute

type answer struct {
	function string
	report   accesscheck.Report
	err      error
}

// functions asks each function for a checkup, and gathers what they say of their access.
func (d *Doctor) functions(ctx context.Context, pushed []functions.Function) (findings []Finding) {
	var answered []answer
	for _, a := range each(ctx, d.Patience, pushed, d.ask) {
		if a.err == nil {
			answered = append(answered, a)
			if first := answered[0]; !reflect.DeepEqual(a.report.Config, first.report.Config) {
				findings = append(findings, Finding{
					Subject: "function " + a.function, Fault: "its configuration is not that of " + first.function,
					Fix: "A roll-out is unfinished. Run `make deploy` again.", MayPass: true,
				})
				continue
			}
		}
		findings = append(findings, newFinding("function "+a.function, a.err,
			"Read its log. If that shows no call, its pushes are refused: `make deploy` restores the invoker's grants."))
	}
	if len(answered) > 0 {
		d.live = &answered[0].report
	}
	return append(findings, mergeAccess(answered)...)
}

func (d *Doctor) ask(ctx context.Context, f functions.Function) answer {
	a := answer{function: f.Name}
	before, err := d.Chute.Store.Checkup(ctx, f.Name)
	if err == nil {
		_, err = d.Chute.Cloud.PubSub.TopicAdminClient.Publish(ctx, &pubsubpb.PublishRequest{
			Topic:    d.Chute.Cloud.Settings.TopicName(f.Topic),
			Messages: []*pubsubpb.PubsubMessage{{Attributes: map[string]string{topics.AttrAction: accesscheck.Action}}},
		})
	}
	if err != nil {
		a.err = err
		return a
	}
	a.err = remote.Poll(ctx, func() (bool, error) {
		text, err := d.Chute.Store.Checkup(ctx, f.Name)
		if err != nil || text == before {
			return false, err
		}
		return true, json.Unmarshal([]byte(text), &a.report)
	})
	if timedOut(a.err) {
		a.err = fmt.Errorf("it did not answer a message within %s", d.Patience)
	}
	return a
}

// mergeAccess gives one finding for each bucket and target: its first fault, and all the functions that have one.
func mergeAccess(answers []answer) (merged []Finding) {
	failing := map[string][]string{}
	for _, a := range answers {
		for _, finding := range a.report.Access {
			switch at := slices.IndexFunc(merged, func(f Finding) bool { return f.Subject == finding.Subject }); {
			case at < 0:
				merged = append(merged, finding)
			case merged[at].Fault == "":
				merged[at] = finding
			}
			if finding.Fault != "" {
				failing[finding.Subject] = append(failing[finding.Subject], a.function)
			}
		}
	}
	for i, finding := range merged {
		if finding.Fault != "" {
			merged[i].Fault = strings.Join(failing[finding.Subject], ", ") + ": " + finding.Fault
		}
	}
	return merged
}

// sweep checks that Sweep runs: the shared configuration is current, and no timer is long overdue.
func (d *Doctor) sweep(ctx context.Context) Finding {
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	err := remote.Poll(ctx, func() (bool, error) {
		shared, err := d.Chute.Store.Config(ctx)
		if errors.Is(err, store.ErrNoConfig) {
			return false, nil
		}
		return reflect.DeepEqual(shared, d.live.Config), err
	})
	var late []string
	if timedOut(err) {
		err = errors.New("it has not run since the configuration was rolled out")
	} else if err == nil {
		late, err = d.Chute.Store.Due(ctx, time.Now().Add(-overdue), 1)
	}
	if len(late) > 0 {
		err = fmt.Errorf("%s has been due to be reconciled for over %s", late[0], overdue)
	}
	return newFinding("scheduled sweep", err,
		"See that the scheduler job "+d.Chute.Cloud.Settings.Installation+"-sweep is not paused, and read Sweep's log.")
}
