package intake

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/spec/policy"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

// Submission is a request as it arrived, whether or not it can run.
type Submission struct {
	// Request holds only the name, key, labels and queue if Fault is set.
	Request request.Request
	Fault   error
	// Digest fingerprints the content, to tell a duplicate from a key conflict.
	Digest string
	Source api.Source
	// SourceKey stands in for the key of a request that has none.
	SourceKey string
	Origin    job.Origin
	// RetryOf is the job that this one runs again, and Tasks the part of its array to run.
	RetryOf string
	Tasks   api.Indexes

	// id, unless empty, is the id that the request had when it was rejected.
	id string
	// forRules keeps the retry of a pipeline's job under the pause of that pipeline's rule.
	forRules []string
	// submittedBy is no part of the digest, so two people who send one request get one job.
	submittedBy string
	// sentAt is when a message was published.
	sentAt time.Time
	// resent is set if someone has asked for this very source to be tried again.
	resent bool
	// resumes is the pipeline that this one runs again. isRevised is set if that had another request.
	resumes   *job.Record
	isRevised bool
}

// Parse reads a request. defaultKey is its key if it states none.
func Parse(filename string, body []byte, defaultKey string) Submission {
	req, err := request.Parse(filename, body)
	req.Key = cmp.Or(req.Key, defaultKey)
	if err != nil {
		req.Queue = statedQueue(body)
		return Submission{Request: req, Fault: err, Digest: job.Digest(body)}
	}
	return Submission{Request: req, Digest: req.Fingerprint()}
}

// statedQueue reads what it can of a faulty request, whose rejection belongs to its queue.
func statedQueue(body []byte) string {
	req, _ := document.Decode[request.Request]("", body)
	return req.Queue
}

func (s Submission) key() string { return cmp.Or(s.Request.Key, s.SourceKey) }

// ID is the id of the job, unless its key is taken by other content.
func (s Submission) ID() string { return cmp.Or(s.id, api.JobID(s.Request.Name, s.key())) }

// conflictID is the id of the rejection if the key is taken by other content.
func (s Submission) conflictID() string { return api.JobID(s.Request.Name, s.key()+"\n"+s.Digest) }

// Matches reports whether the record under the submission's id is of the same request.
// Without a key the source is the identity, even if a rule's request has since been edited.
func (s Submission) Matches(r *job.Record) bool { return s.Request.Key == "" || r.Digest == s.Digest }

// redelivers reports whether the submission is the very event that made the record under its id.
func (s Submission) redelivers(r *job.Record) bool {
	switch {
	case s.resent || s.Source.Type != r.Source.Type || !s.Matches(r):
		return false
	case s.Source.Type == api.FromSchedule:
		return true // The id is that of one run.
	case s.Source.Type == api.FromMessage:
		// An emulator numbers its messages anew at each start.
		return s.Source.MessageID == r.Source.MessageID && !s.sentAt.After(r.CreatedAt)
	default:
		return *s.Source.Object == *r.Source.Object && s.Source.Generation == r.Source.Generation
	}
}

func (s Submission) arrival(nonce string) job.Arrival {
	a := job.Arrival{
		ID: s.ID(), Name: s.Request.Name, Key: s.Request.Key, Labels: s.Request.OwnLabels(),
		Source: s.Source, Digest: s.Digest, Nonce: nonce, RetryOf: s.RetryOf, Tasks: s.Tasks, SubmittedBy: s.submittedBy,
		ForRules: s.forRules,
	}
	// Like the key, the queue becomes an attribute of the event.
	if request.CheckKey(s.Request.Queue) == nil {
		a.Queue = s.Request.Queue
	}
	if s.Fault == nil {
		a.Request = s.Request.JSON()
	}
	return a
}

// Record returns the submission's first record: a queued job, or a rejection.
// It reads no file, so a pipeline over a sheet or a glob is judged by a sample item.
func (s Submission) Record(cfg *config.Config, nonce string, now time.Time) job.Record {
	a := s.arrival(nonce)
	switch {
	case errors.Is(s.Fault, errRestricted):
		return a.Reject(api.ReasonDenied, s.Fault.Error(), now)
	case s.Fault != nil:
		return a.Reject(api.ReasonInvalid, s.Fault.Error(), now)
	case !s.Request.IsPipeline():
		return policy.FirstRecord(a, s.Request, cfg, s.Origin, now)
	}
	items, err := pipeline.Sample(s.Request, s.Origin.Folder)
	if err != nil {
		return a.Reject(api.ReasonInvalid, err.Error(), now)
	}
	unstored := job.Object{URI: pipeline.Location("WORK-BUCKET", job.PipelineRun{ID: a.ID, Nonce: nonce})}
	return pipeline.Record(a, s.Request, cfg, s.Origin, pipeline.NewPlan(s.Request, items), unstored, now)
}

// Preview returns the record that the submission would get, with a nonce of zeros.
func (s Submission) Preview(cfg *config.Config) job.Record {
	return s.Record(cfg, strings.Repeat("0", job.NonceLength), time.Now())
}

// WhyNot says why a valid submission cannot run on a target.
func (s Submission) WhyNot(cfg *config.Config, target string) error {
	s.Request.Targets = []string{target}
	if _, err := resolve.Resolve(s.Request, cfg, s.Origin); err != nil {
		return err
	}
	return errors.New("it is not among the request's `targets`")
}

// conflict is the rejection of a submission whose id is held by other content.
// A rejection holds no key, so beside one the submission is rejected for its own fault.
func (s Submission) conflict(own, holder *job.Record) job.Record {
	a := s.arrival(own.Nonce)
	a.ID, a.ConflictsWith = s.conflictID(), s.ID()
	if holder.State == api.Rejected {
		return a.Reject(own.Reason, own.Message, own.CreatedAt)
	}
	const format = "job %s already has this name and key, with other content; use a new key to run this request"
	return a.Reject(api.ReasonKeyConflict, fmt.Sprintf(format, s.ID()), own.CreatedAt)
}
