package intake

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// AnswerKey is the key of the receipt that tells a sender what became of its
// request. The token is a message's reply attribute, or a job file's SourceKey.
func AnswerKey(token string) string { return "answer\n" + token }

// replacedKey is the key of the receipt of a rejected request whose id a job has taken.
func replacedKey(id, digest string) string { return "replaced\n" + id + "\n" + digest }

// jobFileKey is the key of the receipt that holds what a job file asked for.
func jobFileKey(sourceKey string) string { return "job file\n" + sourceKey }

func answerOf(r *job.Record) job.Receipt {
	if r.State == api.Rejected {
		return job.Receipt{JobID: r.ID, Reason: r.Reason, Message: r.Message}
	}
	return job.Receipt{JobID: r.ID}
}

// answer leaves a receipt for a sender that waits for one.
func (in *Intake) answer(ctx context.Context, token string, answer job.Receipt) error {
	if token == "" {
		return nil
	}
	return in.addReceipt(ctx, AnswerKey(token), answer)
}

// submitAndAnswer answers only a rejection, which a sender cannot tell from an
// earlier one under the same id. The sender of an accepted request reads the job's record.
func (in *Intake) submitAndAnswer(ctx context.Context, s Submission, token string) error {
	answer, err := in.submit(ctx, s)
	if err != nil || answer.Reason == "" {
		return err
	}
	return in.answer(ctx, token, answer)
}

// addReceipt stores a receipt, unless the key has one.
func (in *Intake) addReceipt(ctx context.Context, key string, receipt job.Receipt) error {
	receipt.ExpireAt = in.Now().Add(in.Config.RetentionPeriod())
	if err := in.Records.AddReceipt(ctx, key, receipt); !errors.Is(err, job.ErrConflict) {
		return err
	}
	return nil
}
