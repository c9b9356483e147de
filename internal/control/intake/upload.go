package intake

import (
	"context"
	"errors"
	"fmt"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// Upload takes a new object: a job file, a payload for some rules, or neither.
func (in *Intake) Upload(ctx context.Context, o rule.Object) error {
	if o.Bucket == in.Inbox && protocol.IsJobFile(o.Name) && !rule.Ignored(o) {
		return in.jobFile(ctx, o)
	}
	return in.applyRules(ctx, o, "", false)
}

// jobFile saves the file's request in a receipt before it records the job. The file can be
// replaced between two deliveries, and every delivery must act on what the first one found.
func (in *Intake) jobFile(ctx context.Context, o rule.Object) error {
	s, err := in.readJobFile(ctx, o)
	if err != nil {
		return err
	}
	receipt := job.Receipt{Request: s.Request.JSON(), Digest: s.Digest, ExpireAt: in.Now().Add(in.Config.RetentionPeriod())}
	if s.Fault != nil {
		receipt.Reason, receipt.Message = api.ReasonInvalid, s.Fault.Error()
	}
	err = in.Records.AddReceipt(ctx, jobFileKey(s.SourceKey), receipt)
	if errors.Is(err, job.ErrConflict) {
		s, err = in.firstReading(ctx, s, o)
	}
	if err != nil {
		return err
	}
	return in.submitAndAnswer(ctx, in.restrict(s, ""), s.SourceKey)
}

func (in *Intake) readJobFile(ctx context.Context, o rule.Object) (Submission, error) {
	// One byte past the limit is enough to refuse the file.
	body, err := in.Objects.Read(ctx, o.Location(), o.Generation, request.MaxSize+1)
	if err != nil && !errors.Is(err, job.ErrNoObject) {
		return Submission{}, err
	}
	s := FromJobFile(body, o)
	if err != nil {
		// A file that was never read is rejected, rather than dropped in silence.
		s.Fault = fmt.Errorf("%s (generation %d) was deleted or replaced before this notice of it could be handled",
			s.Source.Object, o.Generation)
	}
	return s, nil
}

// firstReading returns the job file as its first delivery found it.
func (in *Intake) firstReading(ctx context.Context, s Submission, o rule.Object) (Submission, error) {
	receipt, found, err := in.Records.Receipt(ctx, jobFileKey(s.SourceKey))
	if err != nil || !found || receipt.Digest == s.Digest {
		return s, err // Only the file itself gives errors their line numbers.
	}
	first := FromJobFile(receipt.Request, o)
	first.Digest = receipt.Digest
	if receipt.Reason != "" {
		first.Fault = errors.New(receipt.Message)
	}
	return first, nil
}

// FromJobFile is the submission that a job file makes.
func FromJobFile(body []byte, o rule.Object) Submission {
	at := o.Location()
	s := Parse(at.String(), body, "")
	s.Source = api.Source{Type: api.FromJobFile, Object: &at, Generation: o.Generation}
	s.SourceKey, s.Origin = sourceKey(o, ""), jobFileOrigin(at)
	return s
}

// jobFileOrigin has the file's folder as the payload, unless that is the bucket's root.
func jobFileOrigin(at api.Location) job.Origin {
	origin := job.Origin{Folder: new(at.Folder())}
	if origin.Folder.Name != "" {
		origin.Payload = origin.Folder
	}
	return origin
}

// sourceKey holds line breaks, which a user's key cannot, so the two never collide.
func sourceKey(o rule.Object, ruleName string) string {
	return fmt.Sprintf("%s\n%s\n%d\n%s", o.Bucket, o.Name, o.Generation, ruleName)
}
