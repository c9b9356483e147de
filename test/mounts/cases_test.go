// Package mounts tests what jobs do with their files, on real Cloud Storage FUSE and under `chute dev`.
package mounts

import (
	"errors"
	"io"
	"strings"
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
)

const (
	// paidBucket is a requester-pays bucket.
	paidBucket = "paid"
	billing    = "requesterPays: {paid: acme-research}\n"
	// linkTo starts the content that stands for a symbolic link.
	linkTo = "-> "
)

// objects has the content of each object, by its name within the case's folder.
type objects map[string]string

// A fileCase is a job with a folder of its own, which is HERE in its request.
type fileCase struct {
	name    string
	request string
	// bucket is the local installation's bucket of results, unless set.
	bucket        string
	before, after objects
	reason        api.Reason
	// log is part of what the program says.
	log string
}

var cases = []fileCase{
	{
		name:    "write, rewrite and append",
		request: `{outputs: {OUT: HERE/}, script: 'cd "$OUT"; printf 1 >new; printf 2 >old; printf 3 >>log; rm gone'}`,
		before:  objects{"old": "longer", "log": "12", "gone": "x", "other": "x"},
		after:   objects{"new": "1", "old": "2", "log": "123", "other": "x"},
	},
	{
		name:    "touch an output",
		request: `{outputs: {OUT: HERE/done}, script: 'touch "$OUT"'}`,
		before:  objects{"done": "old"},
		after:   objects{"done": "old"},
	},
	{
		name:    "only read an output",
		request: `{outputs: {OUT: HERE/done}, script: 'cat "$OUT"'}`,
		before:  objects{"done": "old"},
		after:   objects{"done": "old"},
		reason:  api.ReasonOutputMissing,
	},
	{
		name:    "rename a file",
		request: `{outputs: {OUT: HERE/model}, script: 'printf new >"$OUT.tmp"; mv "$OUT.tmp" "$OUT"'}`,
		before:  objects{"model": "old"},
		after:   objects{"model": "new"},
	},
	{
		name: "rename a folder",
		request: `{outputs: {OUT: HERE/}, script: 'cd "$OUT"; mkdir step-5.tmp; printf w >step-5.tmp/weights;
			mv step-5.tmp step-5; mv step-4 old'}`,
		before: objects{"step-4/a": "1", "step-4/deep/b": "2"},
		after:  objects{"step-5/weights": "w", "old/a": "1", "old/deep/b": "2"},
	},
	{
		name:    "run an input",
		request: `{inputs: {TOOL: HERE/tool.sh}, outputs: {OUT: HERE/out}, script: '"$TOOL" >"$OUT"'}`,
		before:  objects{"tool.sh": "#!/bin/sh\nprintf ran"},
		after:   objects{"tool.sh": "#!/bin/sh\nprintf ran", "out": "ran"},
	},
	{
		name: "read the indexes beside an input",
		request: `{inputs: {REF: HERE/ref.fa.gz}, outputs: {OUT: HERE/out},
			script: 'cat "$REF.fai" "${REF%.fa.gz}.dict" >"$OUT"'}`,
		before: objects{"ref.fa.gz": "r", "ref.fa.gz.fai": "i", "ref.dict": "d"},
		after:  objects{"ref.fa.gz": "r", "ref.fa.gz.fai": "i", "ref.dict": "d", "out": "id"},
	},
	{
		name:    "link in an output",
		request: `{outputs: {OUT: HERE/}, script: 'cd "$OUT"; cat latest >b; rm latest; ln -s b latest; ln -s absent loose'}`,
		before:  objects{"a": "1", "latest": linkTo + "a", "first": linkTo + "a"},
		after: objects{
			"a": "1", "b": "1", "latest": linkTo + "b", "first": linkTo + "a", "loose": linkTo + "absent",
		},
	},
	{
		name:    "link as an input",
		request: `{inputs: {IN: HERE/latest}, outputs: {OUT: HERE/out}, script: 'cat "$IN" >"$OUT"'}`,
		before:  objects{"v2/model": "m", "latest": linkTo + "v2/model"},
		after:   objects{"v2/model": "m", "latest": linkTo + "v2/model", "out": "m"},
	},
	{
		name: "odd folder names",
		request: `{outputs: {A: "HERE/12:30/a b/", B: "HERE/it's \"x\", ro/plain/f", C: "HERE/-été $HOME/"},
			script: 'printf a >"$A/f"; printf b >"$B"; printf c >"$C/f"'}`,
		after: objects{"12:30/a b/f": "a", `it's "x", ro/plain/f`: "b", "-été $HOME/f": "c"},
	},
	{
		name:    "an odd folder for a command",
		request: `{outputs: {OUT: "HERE/a: b/f"}, command: [sh, -c, 'printf %s "$0" >"$OUT"'], args: ["one word"]}`,
		after:   objects{"a: b/f": "one word"},
	},
	{
		name:    "an odd folder for an array",
		request: `{array: {tasks: [{outputs: {OUT: "HERE/a,b/c d/f"}}]}, script: 'printf x >"$OUT"'}`,
		after:   objects{"a,b/c d/f": "x"},
	},
	{
		name: "write to an input",
		request: `{inputs: {IN: HERE/a.bam}, script: 'for try in "echo x >>\"\$IN\"" "touch \"\$IN.bai\"" "rm -f \"\$IN\"";
			do if sh -c "$try"; then exit 0; fi; done; echo all refused; exit 1'}`,
		before: objects{"a.bam": "1"},
		after:  objects{"a.bam": "1"},
		reason: api.ReasonExitCode,
		log:    "all refused",
	},
	{
		name:    "a requester-pays bucket",
		request: `{inputs: {IN: HERE/in}, outputs: {OUT: HERE/out}, script: 'cat "$IN" >"$OUT"'}`,
		bucket:  paidBucket,
		before:  objects{"in": "1"},
		after:   objects{"in": "1", "out": "1"},
	},
}

func (c fileCase) folder() api.Location {
	at := api.Location{Bucket: c.bucket, Name: strings.NewReplacer(" ", "-", ",", "").Replace(c.name) + "/"}
	if at.Bucket == "" {
		at.Bucket = dev.Results
	}
	return at
}

func (c fileCase) text() string {
	return strings.NewReplacer("HERE/", c.folder().String(), "\t", " ").Replace("{image: alpine, " + c.request[1:])
}

func (c fileCase) wantReason() api.Reason {
	if c.reason == "" {
		return api.ReasonCompleted
	}
	return c.reason
}

func (c fileCase) bucketIn(client *storage.Client) *storage.BucketHandle {
	return client.Bucket(c.folder().Bucket).UserProject(dev.Project)
}

func makePaidBucket(t *testing.T, client *storage.Client) {
	t.Helper()
	expect.NoError(t, client.Bucket(paidBucket).Create(t.Context(), dev.Project, &storage.BucketAttrs{RequesterPays: true}))
}

func (c fileCase) upload(t *testing.T, client *storage.Client) {
	t.Helper()
	for name, content := range c.before {
		writer := c.bucketIn(client).Object(c.folder().Name + name).NewWriter(t.Context())
		writer.ChunkSize = 0
		if target, isLink := strings.CutPrefix(content, linkTo); isLink {
			writer.Metadata, content = map[string]string{"gcsfuse_symlink_target": target}, ""
		}
		_, _ = io.WriteString(writer, content) // Close repeats the error.
		expect.NoError(t, writer.Close())
	}
}

// expectObjects compares all that is in the case's folder, except the markers of folders.
func (c fileCase) expectObjects(t *testing.T, client *storage.Client) {
	t.Helper()
	found := objects{}
	listing := c.bucketIn(client).Objects(t.Context(), &storage.Query{Prefix: c.folder().Name})
	for {
		object, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			break
		}
		expect.NoError(t, err)
		if !strings.HasSuffix(object.Name, "/") {
			found[strings.TrimPrefix(object.Name, c.folder().Name)] = contentOf(t, c.bucketIn(client), object)
		}
	}
	expect.Equal(t, "objects", found, c.after)
}

func contentOf(t *testing.T, bucket *storage.BucketHandle, object *storage.ObjectAttrs) string {
	t.Helper()
	if target, isLink := object.Metadata["gcsfuse_symlink_target"]; isLink {
		return linkTo + target
	}
	reader, err := bucket.Object(object.Name).NewReader(t.Context())
	expect.NoError(t, err)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	expect.NoError(t, err)
	return string(content)
}
