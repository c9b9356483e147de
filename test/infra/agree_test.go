package infra_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/ops/doctor"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/infra"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(infra.Repository(), path))
	expect.NoError(t, err)
	return string(text)
}

func equal[T any](t *testing.T, what string, terraform, code T) {
	t.Helper()
	if diff := cmp.Diff(terraform, code); diff != "" {
		t.Errorf("%s (-Terraform +Go):\n%s", what, diff)
	}
}

type named struct{ Name string }

// The longest names are used, since the provider refuses an id that is too long.
func TestTerraformAndGoAgree(t *testing.T) {
	t.Parallel()
	const project, installation = "a-project-id-of-30-characters0", "twenty-characters-ok"
	text := strings.Replace(read(t, "infra/tests/chute.yaml"), "installation: lab", "installation: "+installation, 1)
	text += notifyEntries
	file := harness.WriteFile(t, "chute.yaml", text)
	state := infra.Apply(t, infra.Variables{Project: project, Config: text, SourceArchive: file})
	settings, err := gcp.ReadSettings(state.Outputs.Environment.Value)
	expect.NoError(t, err)
	equal(t, "the output environment", settings,
		gcp.Settings{Project: project, Installation: installation, Inbox: settings.DefaultInbox()})

	t.Run("topics and the database", func(t *testing.T) {
		want := map[string]named{}
		for _, topic := range gcp.Topics() {
			want[topic] = named{settings.TopicID(topic)}
		}
		equal(t, "topics", infra.Resources[named](t, state, "google_pubsub_topic", "this"), want)
		equal(t, "database", infra.Resources[named](t, state, "google_firestore_database", "jobs")[""].Name, settings.Database())
	})
	t.Run("functions", func(t *testing.T) { agreeOnFunctions(t, state, settings) })
	t.Run("subscriptions", func(t *testing.T) { agreeOnSubscriptions(t, state, settings) })
	t.Run("notify", func(t *testing.T) {
		cfg, err := app.LoadConfig(file, settings.Inbox)
		expect.NoError(t, err)
		agreeOnNotify(t, state, settings, cfg.Notify)
	})
	t.Run("notifications", func(t *testing.T) {
		cfg, err := app.LoadConfig(file, settings.Inbox)
		expect.NoError(t, err)
		agreeOnNotifications(t, state, settings, rule.Watched(cfg, settings.Inbox))
	})
	t.Run(
		"no resource is shared with another installation, or grants too much",
		func(t *testing.T) { checkEveryResource(t, state, installation) },
	)
	t.Run("each alert has a playbook", func(t *testing.T) {
		type alert struct {
			Conditions [1]struct {
				Title string `json:"display_name"`
			}
		}
		for _, alert := range infra.Resources[alert](t, state, "google_monitoring_alert_policy", "this") {
			if heading := "\n### " + alert.Conditions[0].Title + "\n"; !strings.Contains(read(t, "docs/operating.md"), heading) {
				t.Errorf("docs/operating.md lacks %q", heading)
			}
		}
	})
}

// checkEveryResource also covers those that the module's own tests do not name.
func checkEveryResource(t *testing.T, state infra.State, installation string) {
	tooMuch := regexp.MustCompile(`"(roles/(owner|editor|viewer|[^"]*[aA]dmin)|allUsers|allAuthenticatedUsers)"`)
	for _, resource := range state.RootModule.All() {
		address := resource.Type + "." + resource.Name + "[" + resource.Index + "]"
		if found := tooMuch.Find(resource.Values); found != nil {
			t.Errorf("%s has %s", address, found)
		}
		// An API and its agent are the project's, and a grant to someone else's account is the same whoever makes it.
		projects := resource.Type == "google_project_service" || resource.Type == "google_workload_identity_service_agent"
		shared := resource.Mode == "data" || projects || strings.Contains(resource.Index, "pipeline@")
		if !shared && !strings.Contains(string(resource.Values), installation) {
			t.Errorf("%s does not name its installation", address)
		}
	}
}

func agreeOnFunctions(t *testing.T, state infra.State, settings gcp.Settings) {
	variables := []string{"GOGC", "GOMEMLIMIT", "CHUTE_AGENT_AMD64", "CHUTE_AGENT_ARM64"}
	for field := range reflect.TypeFor[gcp.Settings]().Fields() {
		// Only those who send requests have a submitter's name.
		if name := field.Tag.Get("env"); name != "" && name != "CHUTE_SUBMITTER" {
			variables = append(variables, name)
		}
	}
	slices.Sort(variables)
	entryPoints, want := map[string]string{}, map[string]string{}
	for _, f := range functions.All() {
		want[f.Topic] = f.Name
	}
	for topic, f := range state.Functions(t) {
		entryPoints[topic] = f.Build[0].EntryPoint
		service := f.Service[0]
		equal(t, f.Name+"'s variables", slices.Sorted(maps.Keys(service.Environment)), variables)
		own, err := gcp.ReadSettings(service.Environment)
		expect.NoError(t, err)
		equal(
			t, f.Name+"'s configuration file", service.Volumes[0].MountPath+"/"+service.Volumes[0].Versions[0].Path,
			own.ConfigFile,
		)
		equal(t, f.Name+"'s bucket for the doctor", own.SmokeBucket, settings.Inbox)
		equal(t, f.Name+"'s work bucket", own.Work, settings.WorkBucket())
		own.ConfigFile, own.WorkloadAccount, own.SmokeBucket, own.Work = "", "", "", ""
		equal(t, f.Name+"'s settings", own, settings)
		if window := watch.DefaultTiming().Window; time.Duration(service.Timeout)*time.Second <= window {
			t.Errorf("%s times out after %d s, within a watch of %s", f.Name, service.Timeout, window)
		}
		if version := "\ngo 1." + strings.TrimPrefix(f.Build[0].Runtime, "go1") + "."; !strings.Contains(
			read(t, "go.mod"),
			version,
		) {
			t.Errorf("the runtime %s is not go.mod's version", f.Build[0].Runtime)
		}
	}
	equal(t, "entry points", entryPoints, want)
}

type subscription struct {
	Name, Topic, Filter string
	AckDeadline         int32 `json:"ack_deadline_seconds"`
	Push                []struct {
		Endpoint  string     `json:"push_endpoint"`
		Token     []struct{} `json:"oidc_token"`
		NoWrapper []struct{} `json:"no_wrapper"`
	} `json:"push_config"`
	Retry      []struct{}             `json:"retry_policy"`
	Expiration []struct{ TTL string } `json:"expiration_policy"`
	DeadLetter []struct {
		Topic string `json:"dead_letter_topic"`
	} `json:"dead_letter_policy"`
}

// api spells the subscription as Pub/Sub would.
func (s subscription) api() *pubsubpb.Subscription {
	sub := &pubsubpb.Subscription{Topic: s.Topic, Filter: s.Filter, AckDeadlineSeconds: s.AckDeadline}
	for _, push := range s.Push {
		sub.PushConfig = &pubsubpb.PushConfig{PushEndpoint: push.Endpoint}
		if len(push.Token) > 0 {
			sub.PushConfig.AuthenticationMethod = &pubsubpb.PushConfig_OidcToken_{OidcToken: new(pubsubpb.PushConfig_OidcToken)}
		}
		if len(push.NoWrapper) > 0 {
			sub.PushConfig.Wrapper = &pubsubpb.PushConfig_NoWrapper_{NoWrapper: new(pubsubpb.PushConfig_NoWrapper)}
		}
	}
	if len(s.Retry) > 0 {
		sub.RetryPolicy = new(pubsubpb.RetryPolicy)
	}
	for _, policy := range s.Expiration {
		ttl, _ := time.ParseDuration(policy.TTL) // Empty means never, as zero does.
		sub.ExpirationPolicy = &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(ttl)}
	}
	for _, policy := range s.DeadLetter {
		sub.DeadLetterPolicy = &pubsubpb.DeadLetterPolicy{DeadLetterTopic: policy.Topic}
	}
	return sub
}

func agreeOnSubscriptions(t *testing.T, state infra.State, settings gcp.Settings) {
	all := infra.Resources[subscription](t, state, "google_pubsub_subscription", "push")
	equal(t, "pushed topics", slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(state.Functions(t))))
	all[gcp.DeadLetters] = infra.Resources[subscription](t, state, "google_pubsub_subscription", "dead_letters")[""]
	for topic, sub := range all {
		equal(
			t, "subscription", fmt.Sprintf("projects/%s/subscriptions/%s", settings.Project, sub.Name),
			settings.SubscriptionName(topic),
		)
		if err := doctor.CheckSubscription(settings, topic, sub.api()); err != nil {
			t.Errorf("the doctor would fault %s: %v", sub.Name, err)
		}
	}
}

func agreeOnNotifications(t *testing.T, state infra.State, settings gcp.Settings, watched []string) {
	type notification struct {
		Topic  string
		Types  []string `json:"event_types"`
		Format string   `json:"payload_format"`
		Prefix string   `json:"object_name_prefix"`
	}
	all := infra.Resources[notification](t, state, "google_storage_notification", "uploads")
	reports := infra.Resources[notification](t, state, "google_storage_notification", "reports")[""]
	equal(t, "the work bucket's notification", reports, notification{
		Topic: settings.TopicName(
			gcp.Uploads,
		),
		Types:  []string{"OBJECT_FINALIZE"},
		Format: "JSON_API_V1",
		Prefix: protocol.PackReports,
	})
	equal(t, "watched buckets", slices.Sorted(maps.Keys(all)), watched)
	for bucket, n := range all {
		project, topic, _ := strings.Cut(strings.TrimPrefix(n.Topic, "projects/"), "/topics/")
		spelled := &storage.Notification{
			TopicProjectID:   project,
			TopicID:          topic,
			EventTypes:       n.Types,
			PayloadFormat:    n.Format,
			ObjectNamePrefix: n.Prefix,
		}
		if err := doctor.CheckNotifications(settings, []*storage.Notification{spelled}); err != nil {
			t.Errorf("the doctor would fault %s: %v", bucket, err)
		}
	}
}
