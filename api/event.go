package api

import (
	"encoding/json"
	"time"
)

// Event announces that a job has ended. It is a CloudEvent, and its JSON form is the one
// that `chute events -o json` prints.
//
// An event is delivered at least once. Every copy has the same ID.
type Event struct {
	SpecVersion string `json:"specversion"`
	ID          string `json:"id"`
	// Source names the installation.
	Source string `json:"source"`
	// Type is "chute.job.v1." and the job's state in lower case, such as chute.job.v1.succeeded.
	Type string `json:"type"`
	// Subject is the job's id.
	Subject string `json:"subject"`
	// Time is when the job ended.
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	// Data is the body as it was published, with any fields that a later version has added.
	Data json.RawMessage `json:"data"`
	// Job is Data, decoded.
	Job Summary `json:"-"`
}

// UnmarshalJSON reads the event's JSON form, and fills in Job.
func (e *Event) UnmarshalJSON(text []byte) error {
	type fields Event // It lacks this method, so decoding it does not recurse.
	if err := json.Unmarshal(text, (*fields)(e)); err != nil {
		return err
	}
	e.Job = Summary{}
	if len(e.Data) == 0 {
		return nil
	}
	return json.Unmarshal(e.Data, &e.Job)
}
