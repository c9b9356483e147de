package infra_test

import (
	"regexp"
	"testing"

	"github.com/chutejobs/chute/test/infra"
)

var edge = regexp.MustCompile(`"\[root\] (.+?)" -> "\[root\] (.+)"`)

// awaited returns every node of OpenTofu's graph that a resource waits for.
func awaited(graph, resource string) map[string]bool {
	next := map[string][]string{}
	for _, match := range edge.FindAllStringSubmatch(graph, -1) {
		next[match[1]] = append(next[match[1]], match[2])
	}
	found := map[string]bool{}
	for queue := []string{resource + " (expand)"}; len(queue) > 0; queue = queue[1:] {
		for _, node := range next[queue[0]] {
			if !found[node] {
				found[node] = true
				queue = append(queue, node)
			}
		}
	}
	return found
}

func TestANewProjectGetsItsResourcesInOrder(t *testing.T) {
	t.Parallel()
	const (
		first  = "module.first_function.google_cloudfunctions2_function.this"
		others = "module.other_functions.google_cloudfunctions2_function.this"
		agent  = "google_workload_identity_service_agent.pubsub"
	)
	graph := infra.Graph(t)
	for _, order := range []struct{ earlier, later string }{
		{first, others},
		{"google_firestore_field.this", first},
		{"google_project_iam_member.build_source", first},
		{"google_storage_bucket_object.agent", first},
		{"google_project_service.api", agent},
		{agent, "google_pubsub_topic_iam_member.dead_letters"},
		{agent, "google_pubsub_subscription_iam_member.dead_letters"},
		{agent, "google_service_account_iam_member.push_tokens"},
	} {
		if !awaited(graph, order.later)[order.earlier+" (expand)"] {
			t.Errorf("%s does not wait for %s", order.later, order.earlier)
		}
	}
}
