package functions

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
)

// maxBody holds Pub/Sub's largest message in base64.
const maxBody = 16 << 20

var errNotAnEvent = errors.New("the body is not an event that this function takes")

// readMessage reads the message of a Pub/Sub push, which Eventarc wraps alike. OnUpload also takes Eventarc's storage events.
func (f Function) readMessage(settings gcp.Settings, header http.Header, body []byte) (intake.Message, error) {
	if f.Topic == gcp.Uploads && strings.HasPrefix(header.Get("Ce-Type"), eventarcStorage) {
		return asNotification(header, body), nil
	}
	var push struct {
		Message intake.Message `json:"message"`
		// Pub/Sub writes Subscription beside the message, out of a publisher's reach.
		Subscription string `json:"subscription"`
	}
	if err := json.Unmarshal(body, &push); err != nil {
		return intake.Message{}, fmt.Errorf("%w: %w", errNotAnEvent, err)
	}
	if push.Message.ID == "" {
		return intake.Message{}, fmt.Errorf("%w: it holds no Pub/Sub message", errNotAnEvent)
	}
	if f.Topic == gcp.Requests {
		push.Message.Queue = settings.QueueOfSubscription(push.Subscription)
	}
	return push.Message, nil
}
