package localstorage_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/test/expect"
)

type fixture struct {
	*storage.BucketHandle
	server *localstorage.Server
	client *storage.Client
	dir    string
	heard  chan localstorage.Notification
}

func start(t *testing.T, dir string) fixture {
	t.Helper()
	f := fixture{dir: dir, heard: make(chan localstorage.Notification, 100)}
	var err error
	f.server, err = localstorage.Start(localstorage.Options{
		Dir: dir, Buckets: []string{"data"}, OnFinalize: func(n localstorage.Notification) { f.heard <- n },
	})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, f.server.Close()) })
	f.client, err = f.server.Client(t.Context())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = f.client.Close() })
	f.client.SetRetry(storage.WithPolicy(storage.RetryNever))
	f.BucketHandle = f.client.Bucket("data")
	return f
}

const chunkSize = 256 << 10

func write(t *testing.T, object *storage.ObjectHandle, content string) (*storage.ObjectAttrs, error) {
	t.Helper()
	w := object.NewWriter(t.Context())
	w.ChunkSize = chunkSize
	_, _ = io.WriteString(w, content) // Close repeats the error.
	err := w.Close()
	return w.Attrs(), err
}

func (f fixture) put(t *testing.T, name, content string) *storage.ObjectAttrs {
	t.Helper()
	attrs, err := write(t, f.Object(name), content)
	expect.NoError(t, err)
	return attrs
}

func (f fixture) get(t *testing.T, name string) string {
	t.Helper()
	r, err := f.Object(name).NewReader(t.Context())
	expect.NoError(t, err)
	defer r.Close()
	content, err := io.ReadAll(r)
	expect.NoError(t, err)
	return string(content)
}

func (f fixture) list(t *testing.T, query *storage.Query) (names []string) {
	t.Helper()
	objects := f.Objects(t.Context(), query)
	objects.PageInfo().MaxSize = 2
	for {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return names
		}
		expect.NoError(t, err)
		names = append(names, attrs.Name+attrs.Prefix)
	}
}

// announced returns the objects announced since the last call, as name#generation.
func (f fixture) announced() (ids []string) {
	for len(f.heard) > 0 {
		n := <-f.heard
		ids = append(ids, n.Attributes["objectId"]+"#"+n.Attributes["objectGeneration"])
	}
	return ids
}

func id(attrs *storage.ObjectAttrs) string {
	return attrs.Name + "#" + strconv.FormatInt(attrs.Generation, 10)
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code
	}
	return 0
}

func TestUploadsAreKeptAndAnnouncedOnce(t *testing.T) {
	t.Parallel()
	names := []string{"plain", "in/a b+c&d=e.txt", "100%/%2F?#;", "é/日本", "x/acl", "x/compose", ".hidden"}
	for kind, content := range map[string]string{
		"empty": "", "one request": `{"name":"other"}`,
		"chunks": strings.Repeat("x", 2*chunkSize+1), "whole chunks": strings.Repeat("x", 2*chunkSize),
	} {
		for _, name := range names {
			t.Run(kind+" "+name, func(t *testing.T) {
				t.Parallel()
				f := start(t, t.TempDir())
				written := f.put(t, name, content)
				expect.Equal(t, "announced", f.announced(), []string{id(written)})
				expect.Equal(t, "listed", f.list(t, nil), []string{name})
				expect.Equal(t, "content is the same", f.get(t, name) == content, true)
				attrs, err := f.Object(name).Attrs(t.Context())
				expect.NoError(t, err)
				expect.Equal(t, "stored", id(attrs), id(written))
				expect.NoError(t, f.Object(name).Delete(t.Context()))
				expect.Equal(t, "listed after the delete", f.list(t, nil), nil)
			})
		}
	}
}

func TestNotificationDescribesTheObject(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	first := f.put(t, "a", "old")
	<-f.heard
	generation := strconv.FormatInt(f.put(t, "a", "").Generation, 10)
	n := <-f.heard
	var got struct{ Bucket, Name, Size, Generation, TimeCreated string }
	expect.NoError(t, json.Unmarshal(n.Data, &got))
	expect.Equal(t, "payload", []string{got.Bucket, got.Name, got.Size, got.Generation}, []string{"data", "a", "0", generation})
	expect.Equal(t, "attributes", n.Attributes, map[string]string{
		"eventType": "OBJECT_FINALIZE", "eventTime": got.TimeCreated, "payloadFormat": "JSON_API_V1",
		"notificationConfig": "projects/_/buckets/data/notificationConfigs/1", "bucketId": "data", "objectId": "a",
		"objectGeneration": generation, "overwroteGeneration": strconv.FormatInt(first.Generation, 10),
	})
}

func TestCopyAndComposeAreAnnounced(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	source := f.put(t, "in/a", "A")
	copied, err := f.Object("out/b c").CopierFrom(f.Object("in/a")).Run(t.Context())
	expect.NoError(t, err)
	composed, err := f.Object("out/d").ComposerFrom(f.Object("in/a"), f.Object("out/b c")).Run(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "announced", f.announced(), []string{id(source), id(copied), id(composed)})
	expect.Equal(t, "content", f.get(t, "out/d"), "AA")
}

func TestPreconditions(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	stale := f.put(t, "a", "old").Generation
	f.put(t, "a", "new")
	f.announced()
	for _, conditions := range []storage.Conditions{{DoesNotExist: true}, {GenerationMatch: stale}} {
		object := f.Object("a").If(conditions)
		_, small := write(t, object, "late")
		_, large := write(t, object, strings.Repeat("x", chunkSize+1))
		_, copied := object.CopierFrom(f.Object("a")).Run(t.Context())
		_, composed := object.ComposerFrom(f.Object("a")).Run(t.Context())
		deleted := object.Delete(t.Context())
		expect.Equal(
			t,
			"status of upload, chunked upload, copy, compose and delete",
			[]int{
				statusOf(small),
				statusOf(large),
				statusOf(copied),
				statusOf(composed),
				statusOf(deleted),
			},
			[]int{412, 412, 412, 412, 412},
		)
	}
	replaced := f.Object("a").If(storage.Conditions{GenerationMatch: stale})
	_, read := replaced.NewReader(t.Context())
	_, copied := f.Object("b").CopierFrom(replaced).Run(t.Context())
	_, composed := f.Object("b").ComposerFrom(replaced).Run(t.Context())
	_, absent := f.Object("b").ComposerFrom(f.Object("absent")).Run(t.Context())
	expect.Equal(t, "status of reading, copying and composing a replaced source, and an absent one",
		[]int{statusOf(read), statusOf(copied), statusOf(composed), statusOf(absent)}, []int{412, 412, 412, 404})
	if _, err := f.Object("a").Generation(stale).NewReader(t.Context()); !errors.Is(err, storage.ErrObjectNotExist) {
		t.Errorf("reading a replaced generation: %v, want %v", err, storage.ErrObjectNotExist)
	}
	expect.Equal(t, "announced", f.announced(), nil)
	expect.Equal(t, "content", f.get(t, "a"), "new")

	created, err := write(t, f.Object("b").If(storage.Conditions{DoesNotExist: true}), strings.Repeat("x", chunkSize+1))
	expect.NoError(t, err)
	expect.NoError(
		t,
		f.Object("b").If(storage.Conditions{GenerationMatch: created.Generation, MetagenerationMatch: 1}).Delete(t.Context()),
	)
}

func TestAReadSeesOneWholeGeneration(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	contents := []string{"short", strings.Repeat("long", 1000)}
	f.put(t, "a", contents[0])
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for i := range 90 {
			if _, err := write(t, f.Object("a"), contents[i%2]); err != nil {
				t.Error(err)
			}
		}
	})
	for range 200 {
		if got := f.get(t, "a"); !slices.Contains(contents, got) {
			t.Fatalf("read %q, which was never written", got)
		}
	}
}

func TestListingPages(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	all := []string{"p.txt", "p/1", "p/2", "p/3", "p/q/4", "z"}
	for _, name := range all {
		f.put(t, name, "x")
	}
	expect.Equal(t, "all", f.list(t, nil), all)
	expect.Equal(t, "one folder", f.list(t, &storage.Query{Prefix: "p/", Delimiter: "/"}), []string{"p/1", "p/2", "p/3", "p/q/"})
}

func TestNamesThatFilesCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.put(t, "file", "x")
	f.put(t, "folder/file", "x")
	for _, name := range []string{"../out", "a/../b", "a//b", "/a", "./a", "a\nb", strings.Repeat("x", 300), "file/x", "folder"} {
		if _, err := write(t, f.Object(name), "x"); statusOf(err) != http.StatusBadRequest {
			t.Errorf("writing %q: %v, want status 400", name, err)
		}
		if _, err := f.Object(name).Attrs(t.Context()); !errors.Is(err, storage.ErrObjectNotExist) {
			t.Errorf("looking for %q: %v, want %v", name, err, storage.ErrObjectNotExist)
		}
	}
	expect.NoError(t, f.Object("folder/file").Delete(t.Context()))
	f.put(t, "folder", "its folder is empty now")
	f.put(t, "marker/", "")
	expect.Equal(t, "listed", f.list(t, nil), []string{"file", "folder", "marker/"})
}

func TestBucketsMustBeCreated(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	other := f.client.Bucket("other")
	_, err := write(t, other.Object("a"), "x")
	expect.Equal(t, "status of an upload", statusOf(err), http.StatusNotFound)
	if _, err := other.Objects(t.Context(), nil).Next(); !errors.Is(err, storage.ErrBucketNotExist) {
		t.Errorf("listing: %v, want %v", err, storage.ErrBucketNotExist)
	}
	expect.Equal(
		t, "status for an invalid name", statusOf(f.client.Bucket("Upper").Create(t.Context(), "test", nil)),
		http.StatusBadRequest,
	)
	expect.NoError(t, other.Create(t.Context(), "test", nil))
	_, err = write(t, other.Object("a"), "x")
	expect.NoError(t, err)
}

func TestRestartRepairsInterruptedWritesAndRescanRepeatsGenerations(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	kept := f.put(t, "a", "kept")
	expect.NoError(t, f.server.Close())
	for _, name := range []string{".checkpoint-1735689600", ".c.metadata1234567890123"} {
		expect.NoError(t, os.WriteFile(filepath.Join(f.dir, "data", name), []byte("no metadata"), 0o600))
	}

	f = start(t, f.dir)
	repaired, err := f.Object(".checkpoint-1735689600").Attrs(t.Context())
	expect.NoError(t, err)
	expect.NoError(t, f.server.Rescan(t.Context(), "data"))
	expect.Equal(t, "announced", f.announced(), []string{id(repaired), id(kept)})
	expect.Equal(t, "content", f.get(t, repaired.Name), "no metadata")
}

func TestRefusedRequests(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.put(t, "a", "x")
	const upload = "/upload/storage/v1/b/data/o?uploadType=media&name=b"
	for name, tc := range map[string]struct {
		method, path, host, origin string
		want                       int
	}{
		"foreign origin": {"POST", upload, "", "https://example.com", 403},
		"foreign host":   {"POST", upload, "example.com", "", 403},
		"internal call":  {"POST", "/_internal/delete_all", "", "", 400},
	} {
		req, err := http.NewRequestWithContext(t.Context(), tc.method, "http://"+f.server.Addr()+tc.path, nil)
		expect.NoError(t, err)
		req.Host = tc.host
		if tc.origin != "" {
			req.Header.Set("Origin", tc.origin)
		}
		resp, err := http.DefaultClient.Do(req)
		expect.NoError(t, err)
		expect.NoError(t, resp.Body.Close())
		expect.Equal(t, name, resp.StatusCode, tc.want)
	}
	expect.Equal(t, "listed", f.list(t, nil), []string{"a"})
}

func TestAWriteThatFindsNoRoomForItsMetadataChangesNothing(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	old := f.put(t, "old", "kept")
	for _, name := range []string{"old", "new"} {
		w := f.Object(name).NewWriter(t.Context())
		// This is more than a file's extended attributes hold, so the write fails after its content is in place.
		w.ChunkSize, w.ContentType = 0, "text/"+strings.Repeat("x", 100<<10)
		_, _ = io.WriteString(w, "refused") // Close repeats the error.
		if w.Close() == nil {
			t.Skip("this file system has room for the metadata")
		}
	}
	objects := f.Objects(t.Context(), nil)
	first, err := objects.Next()
	expect.NoError(t, err)
	expect.Equal(t, "generation", first.Generation, old.Generation)
	expect.Equal(t, "content", f.get(t, "old"), "kept")
	if _, err := objects.Next(); !errors.Is(err, iterator.Done) {
		t.Errorf("after the first object: %v, want the end", err)
	}
}
