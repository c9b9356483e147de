package functions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const eventarcStorage = "google.cloud.storage.object.v1."

var errBadUpload = errors.New("cannot read the uploaded object's description " +
	"(a notification needs the payload format JSON_API_V1)")

// onUpload takes a new object, from a Cloud Storage notification or an Eventarc storage event.
func onUpload(ctx context.Context, a *app.App, message intake.Message) error {
	if message.Attributes["eventType"] != storage.ObjectFinalizeEvent {
		return nil
	}
	object, err := parseObject(message.Data)
	if err != nil {
		return fmt.Errorf("%w: %w", errBadUpload, err)
	}
	if object.Bucket == a.Clients.Settings.WorkBucket() {
		return a.Packs.Collect(ctx, object.Location())
	}
	if backfillRule := message.Attributes[topics.AttrBackfill]; backfillRule != "" {
		return a.Intake.Backfill(ctx, object, backfillRule)
	}
	return a.Intake.Upload(ctx, object)
}

// asNotification spells an Eventarc storage event as Cloud Storage's own message, so that it can be a dead letter.
func asNotification(header http.Header, body []byte) intake.Message {
	message := intake.Message{Data: body, Attributes: map[string]string{}}
	message.PublishTime, _ = time.Parse(time.RFC3339, header.Get("Ce-Time")) // Without a time it counts as old.
	if header.Get("Ce-Type") == eventarcStorage+"finalized" {
		message.Attributes["eventType"] = storage.ObjectFinalizeEvent
	}
	if object, err := parseObject(body); err == nil {
		message.Attributes["bucketId"], message.Attributes["objectId"] = object.Bucket, object.Name
	}
	return message
}

func parseObject(resource []byte) (rule.Object, error) {
	// Cloud Storage sends the numbers as strings, and some of Google's samples do not. json.Number takes both.
	var o struct {
		Bucket      string            `json:"bucket"`
		Name        string            `json:"name"`
		Generation  json.Number       `json:"generation"`
		Size        json.Number       `json:"size"`
		ContentType string            `json:"contentType"`
		Metadata    map[string]string `json:"metadata"`
	}
	if err := json.Unmarshal(resource, &o); err != nil {
		return rule.Object{}, err
	}
	generation, generationErr := o.Generation.Int64()
	size, sizeErr := cmp.Or(o.Size, "0").Int64()
	if o.Bucket == "" || o.Name == "" || generationErr != nil || sizeErr != nil {
		return rule.Object{}, errors.New("it lacks a bucket, a name, a generation or a size")
	}
	return rule.Object{
		Bucket:      o.Bucket,
		Name:        o.Name,
		Generation:  generation,
		Size:        size,
		ContentType: o.ContentType,
		Metadata:    o.Metadata,
	}, nil
}
