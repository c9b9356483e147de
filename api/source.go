package api

// Source says where a request came from.
type Source struct {
	Type       SourceType `json:"type"`
	MessageID  string     `json:"messageId,omitempty"`
	Object     *Location  `json:"object,omitempty"`
	Generation int64      `json:"generation,omitempty,string"`
	Rule       string     `json:"rule,omitempty"`
	Schedule   string     `json:"schedule,omitempty"`
	// Backfill is set if the object was already there.
	Backfill bool `json:"backfill,omitempty"`
}

func (s Source) String() string {
	switch s.Type {
	case FromJobFile:
		return s.Object.String()
	case FromRule:
		return s.Object.String() + ", by the rule " + s.Rule
	case FromSchedule:
		return "the schedule " + s.Schedule
	case FromPacker:
		return "Chute, for the jobs that share its machine"
	case FromPipeline:
		return "a step of its pipeline"
	default:
		return "message " + s.MessageID
	}
}

// SourceType is the way in which a request arrived.
type SourceType string

// The ways in.
const (
	FromMessage SourceType = "message"
	FromJobFile SourceType = "jobFile"
	FromRule    SourceType = "rule"
	// FromSchedule is the source of a schedule's job, at a tick or on an operator's request.
	FromSchedule SourceType = "schedule"
	// FromPacker is the source of a pack, which Chute makes itself.
	FromPacker SourceType = "packer"
	// FromPipeline is the source of a pipeline's jobs. The pipeline has the request's own.
	FromPipeline SourceType = "pipeline"
)
