package localstorage_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/pkg/xattr"

	"github.com/chutejobs/chute/test/expect"
)

type answer struct {
	status int
	header http.Header
	body   string
}

// call sends one request, with headers given as a name and a value in turn.
func (f fixture) call(t *testing.T, method, path, body string, headers ...string) answer {
	t.Helper()
	base := "http://" + f.server.Addr()
	req, err := http.NewRequestWithContext(t.Context(), method, base+strings.TrimPrefix(path, base), strings.NewReader(body))
	expect.NoError(t, err)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	expect.NoError(t, err)
	return answer{resp.StatusCode, resp.Header, string(text)}
}

func TestAPatchChangesOnlyTheMetadata(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	before := f.put(t, "a", "x")
	f.announced()
	_, err := f.Object("a").Update(t.Context(), storage.ObjectAttrsToUpdate{Metadata: map[string]string{"k": "1"}})
	expect.NoError(t, err)
	change := storage.ObjectAttrsToUpdate{ContentType: "text/csv", Metadata: map[string]string{"mtime": "2"}}
	_, err = f.Object("a").If(storage.Conditions{MetagenerationMatch: 1}).Update(t.Context(), change)
	expect.Equal(t, "status for an old metageneration", statusOf(err), http.StatusPreconditionFailed)
	_, err = f.Object("a").If(storage.Conditions{MetagenerationMatch: 2}).Update(t.Context(), change)
	expect.NoError(t, err)

	after, err := f.Object("a").Attrs(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "versions", []int64{after.Generation, after.Metageneration}, []int64{before.Generation, 3})
	expect.Equal(t, "metadata", after.Metadata, map[string]string{"k": "1", "mtime": "2"})
	expect.Equal(t, "content type", after.ContentType, "text/csv")
	expect.Equal(t, "created", after.Created, before.Created)
	expect.Equal(t, "updated later", after.Updated.After(before.Updated), true)
	expect.Equal(t, "announced", f.announced(), nil)
}

func TestAMoveMakesANewGenerationAndRemovesTheSource(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	source := f.put(t, "step.tmp/a b", "A")
	f.put(t, "taken", "T")
	f.announced()
	from := f.Object("step.tmp/a b")
	_, taken := from.Move(t.Context(),
		storage.MoveObjectDestination{Object: "taken", Conditions: &storage.Conditions{DoesNotExist: true}})
	to := storage.MoveObjectDestination{Object: "step/a b"}
	_, stale := from.If(storage.Conditions{MetagenerationMatch: 2}).Move(t.Context(), to)
	expect.Equal(t, "status for a taken name and a stale source", []int{statusOf(taken), statusOf(stale)}, []int{412, 412})

	moved, err := from.Move(t.Context(), to)
	expect.NoError(t, err)
	expect.Equal(t, "the generation is new", moved.Generation > source.Generation, true)
	expect.Equal(t, "announced", f.announced(), []string{id(moved)})
	expect.Equal(t, "listed", f.list(t, nil), []string{"step/a b", "taken"})
	expect.Equal(t, "content", f.get(t, "step/a b"), "A")
}

func TestFolderMarkersAreObjects(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	for _, name := range []string{"p/", "p/-", "p/empty/", "p/full/a", "p0"} {
		f.put(t, name, "")
	}
	expect.Equal(t, "all", f.list(t, nil), []string{"p/", "p/-", "p/empty/", "p/full/a", "p0"})
	folder := &storage.Query{Prefix: "p/", Delimiter: "/"}
	expect.Equal(t, "one folder", f.list(t, folder), []string{"p/", "p/-", "p/empty/", "p/full/"})
	folder.IncludeTrailingDelimiter = true
	expect.Equal(t, "with its folders' markers", f.list(t, folder), []string{"p/", "p/-", "p/empty/", "p/empty/", "p/full/"})
	between := &storage.Query{StartOffset: "p/f", EndOffset: "p0"}
	expect.Equal(t, "between two names", f.list(t, between), []string{"p/full/a"})
}

func TestARequesterPaysBucketNeedsAProjectToBill(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.put(t, "a", "x")
	_, err := f.Update(t.Context(), storage.BucketAttrsToUpdate{RequesterPays: true})
	expect.NoError(t, err)
	expect.NoError(t, f.server.Close())

	f = start(t, f.dir)
	expect.NoError(t, f.server.Rescan(t.Context(), "data"))
	for _, path := range []string{"/data/a", "/storage/v1/b/data", "/storage/v1/b/data/o", "/storage/v1/b/data/o/a"} {
		unpaid := f.call(t, "GET", path, "")
		byParameter := f.call(t, "GET", path+"?userProject=p", "")
		byHeader := f.call(t, "GET", path, "", "X-Goog-User-Project", "p")
		expect.Equal(t, path, []int{unpaid.status, byParameter.status, byHeader.status}, []int{400, 200, 200})
		expect.Equal(t, "the reason is given", strings.Contains(unpaid.body, "no user project provided"), true)
	}
	_, err = write(t, f.UserProject("p").Object("b"), strings.Repeat("x", chunkSize+1))
	expect.NoError(t, err)
}

func TestWhatIsNotImplementedIsRefusedByName(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.put(t, "a", "x")
	const a = "/storage/v1/b/data/o/a"
	for name, got := range map[string]answer{
		"matchGlob":             f.call(t, "GET", "/storage/v1/b/data/o?matchGlob=*.txt", ""),
		"softDeleted":           f.call(t, "GET", a+"?softDeleted=true", ""),
		"X-Goog-Encryption-Key": f.call(t, "GET", "/data/a", "", "X-Goog-Encryption-Key", "k"),
		"If-Match":              f.call(t, "DELETE", a, "", "If-Match", "other"),
		"temporaryHold":         f.call(t, "PATCH", a, `{"temporaryHold": true}`),
		"versioning":            f.call(t, "PATCH", "/storage/v1/b/data", `{"versioning": {"enabled": true}}`),
	} {
		if got.status != http.StatusBadRequest || !strings.Contains(got.body, name) {
			t.Errorf("%s: status %d and %s, want 400 and the name", name, got.status, got.body)
		}
	}
}

func TestAReplyHasOnlyTheFieldsAskedFor(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.put(t, "a", "x")
	got := f.call(t, "GET", "/storage/v1/b/data/o?fields=items(name,size),items/bucket,nextPageToken", "")
	expect.Equal(t, "reply", got.body, `{"items":[{"bucket":"data","name":"a","size":"1"}]}`)
}

func TestAnUploadResumesWhereItStoppedAndIsCheckedAtTheEnd(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	const begin = "/upload/storage/v1/b/data/o?uploadType=resumable&name=a"
	first := strings.Repeat("x", chunkSize)
	session := f.call(t, "POST", begin, "").header.Get("Location")
	f.call(t, "PUT", session, first, "Content-Range", "bytes 0-262143/*")
	progress := f.call(t, "PUT", session, "", "Content-Range", "bytes */*")
	expect.Equal(t, "progress", progress.header.Get("Range"), "bytes=0-262143")
	expect.Equal(t, "listed before the end", f.list(t, nil), nil)
	gap := f.call(t, "PUT", session, "z", "Content-Range", "bytes 262145-262145/262146")
	overlap := f.call(t, "PUT", session, "xyz", "Content-Range", "bytes 262143-262145/262146")
	repeat := f.call(t, "PUT", session, "xyz", "Content-Range", "bytes 262143-262145/262146")
	expect.Equal(t, "statuses", []int{progress.status, gap.status, overlap.status, repeat.status}, []int{308, 400, 200, 200})
	expect.Equal(t, "announcements", len(f.announced()), 1)

	session = f.call(t, "POST", begin, "").header.Get("Location")
	damaged := f.call(t, "PUT", session, "other", "X-Goog-Hash", "crc32c=AAAAAA==")
	expect.Equal(t, "status for a wrong checksum", damaged.status, http.StatusBadRequest)
	expect.Equal(t, "content is the first upload's", f.get(t, "a") == first+"yz", true)
}

func TestCompressedContentIsUnpackedForAClientThatCannot(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, "plain") // Close repeats the error.
	expect.NoError(t, packer.Close())
	f.call(t, "POST", "/upload/storage/v1/b/data/o?uploadType=media&name=a&contentEncoding=gzip", packed.String())
	expect.Equal(t, "unpacked", f.call(t, "GET", "/data/a", "", "Accept-Encoding", "identity").body, "plain")
	expect.Equal(t, "as stored", f.call(t, "GET", "/data/a", "", "Accept-Encoding", "gzip").body, packed.String())
}

func TestAnObjectOfAnEarlierReleaseKeepsItsAttributes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "data", "a")
	expect.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	expect.NoError(t, os.WriteFile(path, nil, 0o600))
	const stored = `{"ContentType":"text/csv","Crc32c":"AAAAAA==","Metadata":{"k":"v"},"Generation":17,` +
		`"Created":"2026-01-02T03:04:05.000006Z","Updated":"2026-01-02T03:04:05.000007Z","CustomTime":"0001-01-01T00:00:00Z"}`
	if xattr.Set(path, "user.metadata", []byte(stored)) != nil {
		expect.NoError(t, os.WriteFile(path+".metadata", []byte(stored), 0o600))
	}
	const fields = "contentType,customTime,generation,metadata,metageneration,timeCreated"
	expect.Equal(t, "attributes", start(t, dir).call(t, "GET", "/storage/v1/b/data/o/a?fields="+fields, "").body,
		`{"contentType":"text/csv","generation":"17","metadata":{"k":"v"},"metageneration":"1",`+
			`"timeCreated":"2026-01-02T03:04:05.000006Z"}`)
}

// This test counts the whole process's allocations, so it is not parallel.
func TestContentIsNeverHeldInMemory(t *testing.T) {
	const size = 16 << 20
	f := start(t, t.TempDir())
	upload := func(chunk int) error {
		w := f.Object("a").NewWriter(t.Context())
		w.ChunkSize = chunk
		_, _ = io.CopyN(w, rand.Reader, size) // Close repeats the error.
		return w.Close()
	}
	check := func(what string, step func() error) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		expect.NoError(t, step())
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
			t.Errorf("%s of %d bytes allocated %d", what, size, allocated)
		}
	}
	check("an upload in one request", func() error { return upload(0) })
	check("an upload in chunks", func() error { return upload(2 << 20) })
	check("a copy", func() error {
		_, err := f.Object("b").CopierFrom(f.Object("a")).Run(t.Context())
		return err
	})
	check("a composition", func() error {
		_, err := f.Object("c").ComposerFrom(f.Object("a")).Run(t.Context())
		return err
	})
	check("a download", func() error {
		r, err := f.Object("c").NewReader(t.Context())
		if err != nil {
			return err
		}
		defer r.Close()
		_, err = io.CopyN(io.Discard, r, size)
		return err
	})
}
