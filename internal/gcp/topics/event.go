package topics

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cloudevents/sdk-go/v2/binding/spec"

	"github.com/chutejobs/chute/api"
)

// binaryMode maps a CloudEvent's attributes to a message's.
var binaryMode = spec.WithPrefix("ce-")

// ReadEvent decodes a message from the completions topic.
//
// The SDK's Pub/Sub protocol is not used, since it expects Content-Type where Google's binding has content-type.
func ReadEvent(data []byte, attributes map[string]string) (api.Event, error) {
	version := binaryMode.Version(attributes[binaryMode.PrefixedSpecVersionName()])
	if version == nil {
		return api.Event{}, errors.New("it is not a CloudEvent")
	}
	header := version.NewContext()
	for name, value := range attributes {
		if err := version.SetAttribute(header, name, value); err != nil {
			return api.Event{}, fmt.Errorf("its attribute %q: %w", name, err)
		}
	}
	if err := header.Validate(); err != nil {
		return api.Event{}, err
	}
	event := api.Event{
		SpecVersion:     header.GetSpecVersion(),
		ID:              header.GetID(),
		Source:          header.GetSource(),
		Type:            header.GetType(),
		Subject:         header.GetSubject(),
		Time:            header.GetTime(),
		DataContentType: attributes["content-type"],
		Data:            data,
	}
	if err := json.Unmarshal(data, &event.Job); err != nil {
		return api.Event{}, fmt.Errorf("its body: %w", err)
	}
	return event, nil
}
