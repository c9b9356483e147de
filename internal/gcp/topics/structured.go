package topics

import "encoding/json"

// Completion is a completion event in CloudEvents' JSON form.
type Completion struct {
	SpecVersion     string          `json:"specversion"`
	ID              string          `json:"id"`
	Source          string          `json:"source"`
	Type            string          `json:"type"`
	Subject         string          `json:"subject"`
	Time            string          `json:"time"`
	DataContentType string          `json:"datacontenttype"`
	Data            json.RawMessage `json:"data"`
}

// ReadCompletion converts a message from the completions topic.
func ReadCompletion(data []byte, attributes map[string]string) Completion {
	return Completion{
		SpecVersion: attributes["ce-specversion"], ID: attributes["ce-id"], Source: attributes["ce-source"],
		Type: attributes["ce-type"], Subject: attributes["ce-subject"], Time: attributes["ce-time"],
		DataContentType: attributes["content-type"], Data: data,
	}
}
