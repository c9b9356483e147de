package localstorage

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	storagev1 "google.golang.org/api/storage/v1"
)

// Notification is the Pub/Sub message that Cloud Storage sends for a new
// object: event type OBJECT_FINALIZE, payload format JSON_API_V1.
type Notification struct {
	Attributes map[string]string
	Data       []byte
}

// Rescan announces every object of the bucket again, with the generation it
// was first announced with. A kill between a write and its announcement loses
// the latter.
func (s *Server) Rescan(ctx context.Context, bucket string) error {
	service, err := storagev1.NewService(ctx, s.clientOptions()...)
	if err != nil {
		return fmt.Errorf("rescan bucket %s: %w", bucket, err)
	}
	// The bucket may be one whose requester pays.
	err = service.Objects.List(bucket).UserProject("local").Pages(ctx, func(page *storagev1.Objects) error {
		for _, object := range page.Items {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := s.announce(object, 0); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("rescan bucket %s: %w", bucket, err)
	}
	return nil
}

func (s *Server) listNotifications(w http.ResponseWriter, r *http.Request, at []object) error {
	list := storagev1.Notifications{Kind: "storage#notifications"}
	if topic := (*s.topics.Load())[at[0].bucket]; topic != "" {
		list.Items = append(list.Items, &storagev1.Notification{
			Id:            "1",
			Topic:         "//pubsub.googleapis.com/" + topic,
			EventTypes:    []string{"OBJECT_FINALIZE"},
			PayloadFormat: "JSON_API_V1",
		})
	}
	return reply(w, r, list)
}

// announce reports object, which replaced the generation overwrote unless that is 0.
func (s *Server) announce(object *storagev1.Object, overwrote int64) error {
	if s.onFinalize == nil {
		return nil
	}
	notification, err := finalizeNotification(*object, overwrote)
	if err != nil {
		return err
	}
	s.onFinalize(notification)
	return nil
}

func finalizeNotification(object storagev1.Object, overwrote int64) (Notification, error) {
	generation := strconv.FormatInt(object.Generation, 10)
	object.ForceSendFields = []string{"Size"}
	data, err := json.Marshal(object)
	if err != nil {
		return Notification{}, fmt.Errorf("encode the notification of %s: %w", object.Id, err)
	}
	attributes := map[string]string{
		"eventType":          "OBJECT_FINALIZE",
		"eventTime":          object.TimeCreated,
		"payloadFormat":      "JSON_API_V1",
		"notificationConfig": "projects/_/buckets/" + object.Bucket + "/notificationConfigs/1",
		"bucketId":           object.Bucket,
		"objectId":           object.Name,
		"objectGeneration":   generation,
	}
	if overwrote != 0 {
		attributes["overwroteGeneration"] = strconv.FormatInt(overwrote, 10)
	}
	return Notification{Attributes: attributes, Data: data}, nil
}
