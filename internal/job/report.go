package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"time"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// PackLog says where the output of one attempt in a pack is kept.
type PackLog struct {
	Attempt int `json:"attempt"`
	// Report is the number of the pack's report whose log has it.
	Report int   `json:"report"`
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

// EndInPack returns a member's record after the ending that its agent gave in the report with this number.
// It returns false if the ending does not apply. Any job can write a report, so nothing in it is taken on trust.
func EndInPack(member Record, pack *Record, report int, ending protocol.Ending, now time.Time) (Record, bool) {
	if member.InPack() != pack.ID || ending.Attempt != len(member.Attempts) || pack.Launch.Calls == 0 {
		return member, false
	}
	d := decider{Record: member.clone(), before: &member, now: now}
	d.notePack(pack)
	outcome, makesSense := d.outcomeOf(ending)
	if !makesSense {
		return member, false
	}
	attempt := d.Current()
	d.facts.Seen = &Observation{FinishedAt: now}
	if !ending.StartedAt.IsZero() {
		attempt.StartedAt = between(ending.StartedAt, attempt.SubmittedAt, now)
		d.facts.Seen.FinishedAt = between(ending.FinishedAt, attempt.StartedAt, now)
		d.StartedAt = cmp.Or(d.StartedAt, attempt.StartedAt)
		if d.State == api.Pending {
			d.enter(api.Running, api.ReasonStarted, "running on "+attempt.Target, attempt.StartedAt)
		}
	}
	d.keepDetails(report, ending, outcome)
	return d.decideUntilWait(d.endAttempt(outcome)), true
}

// between keeps another machine's time within what is known, and to the precision that a record has.
func between(t, earliest, latest time.Time) time.Time {
	switch {
	case t.Before(earliest):
		return earliest
	case t.After(latest):
		return latest
	default:
		return t.UTC().Truncate(time.Microsecond)
	}
}

func (d *decider) outcomeOf(ending protocol.Ending) (api.Outcome, bool) {
	run, code := d.Run(len(d.Attempts)), ending.ExitCode
	switch ending.Reason {
	case protocol.Completed:
		return Exited(0), code != nil && *code == 0
	case protocol.ExitCode:
		if code == nil || *code < 1 || *code > math.MaxUint8 {
			return api.Outcome{}, false
		}
		return run.Exit(0, *code, false), true
	case protocol.OutOfMemory:
		return run.Exit(0, exitKilled, true), true
	case protocol.Timeout:
		return TimedOut(d.Spec.Timeout), true
	case protocol.Cancelled:
		return cancelled, d.CancelRequested
	case protocol.OutputMissing:
		return api.Outcome{Reason: api.ReasonOutputMissing, Message: ending.Message, ExitCode: new(0)}, ending.Message != ""
	case protocol.InputMissing, protocol.DiskFull, protocol.Infrastructure:
		return api.Outcome{Reason: api.Reason(ending.Reason), Message: cmp.Or(ending.Message, string(ending.Reason))}, true
	default:
		return api.Outcome{}, false
	}
}

func (d *decider) keepDetails(report int, ending protocol.Ending, outcome api.Outcome) {
	if usage := ending.Usage; usage.PeakMemory > 0 && usage.CPUSeconds >= 0 {
		d.Current().Usage = &api.Usage{PeakMemory: usage.PeakMemory, CPUSeconds: usage.CPUSeconds}
	}
	for _, warning := range ending.Warnings {
		d.Warn(warning)
	}
	if ending.LogOffset >= 0 && ending.LogLength > 0 {
		length := min(ending.LogLength, 2*protocol.MaxLogSize)
		log := PackLog{Attempt: ending.Attempt, Report: report, Offset: ending.LogOffset, Length: length}
		d.PackLogs = append(d.PackLogs, log)
	}
	if outcome.IsFailure() {
		tail := ending.LogTail[max(0, len(ending.LogTail)-protocol.MaxLogTailSize):]
		d.KeepLogTail(JoinLog(SplitLog(tail)))
		d.LogTailEarly = false // The agent had all of the output.
	}
	var result bytes.Buffer
	isJSON := json.Compact(&result, ending.Result) == nil && utf8.Valid(ending.Result)
	if outcome.Reason == api.ReasonCompleted && isJSON && result.Len() <= protocol.MaxResultSize {
		d.Result = result.Bytes()
	}
}
