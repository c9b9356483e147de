package gcp

import (
	"path"
	"strings"
)

// queueTopicPrefix has a dot, which no installation's name has, so two installations never share a topic.
const queueTopicPrefix = Requests + "."

// RequestsTopic returns the topic of a restricted queue, or for no queue the topic that all submitters share.
func RequestsTopic(queue string) string {
	if queue == "" {
		return Requests
	}
	return queueTopicPrefix + queue
}

// QueueOfSubscription returns the restricted queue whose topic a subscription reads. It is empty for any other.
func (s Settings) QueueOfSubscription(name string) string {
	if queue, found := strings.CutPrefix(path.Base(name), s.TopicID(queueTopicPrefix)); found {
		return queue
	}
	return ""
}
