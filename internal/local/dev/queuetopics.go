package dev

import (
	"context"
	"fmt"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/config"
)

// pushQueueTopics gives each restricted queue that has none a topic, which is pushed to OnRequest.
func (in *Installation) pushQueueTopics(ctx context.Context, clients *gcp.Clients, cfg *config.Config) error {
	for _, queue := range cfg.RestrictedQueues() {
		topic := gcp.RequestsTopic(queue)
		_, err := clients.PubSub.TopicAdminClient.CreateTopic(ctx, &pubsubpb.Topic{Name: in.Settings.TopicName(topic)})
		if status.Code(err) == codes.AlreadyExists {
			continue
		}
		if err == nil {
			err = in.push(topic, "OnRequest")
		}
		if err != nil {
			return fmt.Errorf("make the topic of the queue %s: %w", queue, err)
		}
	}
	return nil
}
