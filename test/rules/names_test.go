package rules

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// The job hands back the file's content, and its name as a variable and as an argument.
const echo = `
rules:
  - name: echo
    match: "in/**"
    job:
      image: alpine
      command: [sh, -c, 'printf "%s|%s|%s" "$(cat "$CHUTE_PAYLOAD")" "$NAME" "$1" > "$OUT"', job]
      args: ["{{object.name}}"]
      env: {NAME: "{{object.name}}"}
      labels: {object: "{{object.generation}}"}
      outputs: {OUT: "gs://chute-results/{{object.name}}"}
`

var awkward = []string{
	" ",
	"two words",
	`"`,
	"'",
	"$(x)",
	"$(NAME)",
	"$$",
	"${HOME}",
	"`id`",
	"; exit 3",
	"&",
	"|",
	"..",
	"...",
	"-rf",
	"*",
	"?",
	"[a]",
	"#",
	"%2F",
	"%s",
	"+",
	`\`,
	":",
	",",
	"=",
	"{{object.size}}",
	"}}",
	": x",
	"\t",
	"数据",
	"ملف",
	"é",
	"é",
	"🧬",
	"\u202e",
	"~",
}

func awkwardNames(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	names := []string{"in/" + strings.Repeat(strings.Repeat("é", 100)+"/", 5) + strings.Repeat("x", 16)}
	unused := random.Perm(len(awkward))
	for i := 0; len(unused) > 0; i++ {
		name := fmt.Sprintf("in/%d/", i)
		for range min(len(unused), 2+random.IntN(3)) {
			name, unused = name+awkward[unused[0]]+[]string{"", "", "a/"}[random.IntN(3)], unused[1:]
		}
		names = append(names, name+awkward[random.IntN(len(awkward))]+"z")
	}
	return names
}

// announce tells of an object whose name Cloud Storage takes but a local folder cannot.
func announce(t *testing.T, c *harness.Chute, name string) {
	t.Helper()
	body, err := json.Marshal(rule.Object{Bucket: "chute-inbox", Name: name, Generation: 1, Size: 1})
	expect.NoError(t, err)
	c.Publish(
		gcp.Uploads,
		&pubsubpb.PubsubMessage{
			Data:       body,
			Attributes: map[string]string{"eventType": "OBJECT_FINALIZE", "payloadFormat": "JSON_API_V1"},
		},
	)
}

func expectNamesToStayText(t *testing.T, c *harness.Chute, seed uint64) {
	t.Helper()
	names, unmountable := awkwardNames(seed), []string{
		"in/../../etc/passwd",
		"in/./a",
		"in//a",
		"in/a/..",
		"in/" + strings.Repeat("x", 300),
	}
	if len(names[0]) != 1024 {
		t.Fatalf("the longest name has %d bytes", len(names[0]))
	}
	for i, name := range names {
		c.Upload(inbox+name, fmt.Sprint("content ", i))
	}
	for _, name := range unmountable {
		announce(t, c, name)
	}
	ids := map[string]string{}
	for _, record := range c.AwaitJobs(store.Filter{}, len(names)+len(unmountable)) {
		ids[record.Source.Object.Name] = record.ID
	}
	for i, name := range names {
		c.AwaitEnd(ids[name], api.Succeeded, api.ReasonCompleted)
		if got, want := c.Read("gs://chute-results/"+name), fmt.Sprintf("content %d|%s|%[2]s", i, name); got != want {
			t.Errorf("seed %d: the job saw %q, want %q", seed, got, want)
		}
	}
	for _, name := range unmountable {
		harness.Contains(t, c.AwaitEnd(ids[name], api.Rejected, api.ReasonInvalid).Message, "segment")
	}
}

func TestOnBatchAnyNameGivesTheRightFileOrARejection(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, echo)
	expectNamesToStayText(t, c, 1)
}

func TestOnGKEAnyNameGivesTheRightFileOrARejection(t *testing.T) {
	t.Parallel()
	shared := cluster.Shared(t)
	access := shared.Join(t)
	c := harness.Start(t, "targets:\n"+access.Target("gke")+echo)
	shared.UseStorage(access.Namespace, c.Cloud)
	expectNamesToStayText(t, c, 2)
}
