package mounts

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestJobsUnderChuteDev(t *testing.T) {
	t.Parallel()
	installation := harness.Start(t, billing)
	makePaidBucket(t, installation.Cloud.Storage)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			chute := installation.For(t)
			c.upload(t, chute.Cloud.Storage)
			state := api.Failed
			if c.wantReason() == api.ReasonCompleted {
				state = api.Succeeded
			}
			record := chute.AwaitEnd(chute.Submit(c.text()), state, c.wantReason())
			if c.log != "" {
				harness.Contains(t, chute.Run("logs", record.ID), c.log)
			}
			c.expectObjects(t, chute.Cloud.Storage)
		})
	}
}

func TestARequesterPaysInputWithoutAProjectFailsAtOnce(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, "")
	makePaidBucket(t, chute.Cloud.Storage)
	id := chute.Submit(`{image: alpine, inputs: {IN: gs://paid/in}, script: "true"}`)
	record := chute.AwaitEnd(id, api.Failed, api.ReasonInputMissing)
	harness.Contains(t, record.Message, "input IN", "gs://paid/in", "requester pays", "`requesterPays`")
}

func TestAClientPaysAsTheSharedConfigurationSays(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, billing)
	chute.AwaitConfig()
	makePaidBucket(t, chute.Cloud.Storage)
	c := fileCase{name: "in", bucket: paidBucket, before: objects{"a": "1"}}
	c.upload(t, chute.Cloud.Storage)
	at := api.Location{Bucket: paidBucket, Name: "in/a"}

	var listed int
	for page, err := range chute.Files.Pages(t.Context(), c.folder(), 10) {
		expect.NoError(t, err)
		listed += len(page)
	}
	expect.Equal(t, "objects listed", listed, 1)
	object, err := chute.Files.Stat(t.Context(), at)
	expect.NoError(t, err)
	content, err := chute.Files.Read(t.Context(), at, object.Generation, 10)
	expect.NoError(t, err)
	expect.Equal(t, "content", string(content), "1")
}
