package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/test/expect"
)

// intercept puts a handler between the agent and Cloud Storage.
func (m *Machine) intercept(handle func(w http.ResponseWriter, r *http.Request, storage http.Handler)) {
	storage := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.Storage.Addr()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, storage) }))
	m.tb.Cleanup(server.Close)
	m.Endpoint = server.URL
}

func TestLostAnswersAndBrokenDownloadsChangeNothing(t *testing.T) {
	t.Parallel()
	m := New(t)
	content := strings.Repeat("0123456789", 1000)
	m.Put("in", content)
	var mu sync.Mutex
	creates, uploads := 0, 0
	m.intercept(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		answer := httptest.NewRecorder()
		storage.ServeHTTP(answer, r)
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost && answer.Code == http.StatusOK {
			if r.URL.Query().Has("ifGenerationMatch") {
				creates++
			} else {
				uploads++
			}
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = io.CopyN(w, answer.Body, 4000) // A longer answer breaks off.
	})
	job := with(script("j", `cp "$IN" "$OUT"; echo copied`), Files("IN", "in"), Files("OUT", "out"))
	expect.Equal(t, "exit", m.Start(Pack(1, job)).Exit(), Exit{})
	expect.Equal(t, "log", m.expectReasons(reasons{"j": protocol.Completed})["j"].Log, "copied\n")
	m.expectObject("out", content)
	mu.Lock()
	defer mu.Unlock()
	expect.Equal(t, "creates and uploads", []int{creates, uploads}, []int{3, 1})
}

func TestACompressedObjectArrivesAsItIsStored(t *testing.T) {
	t.Parallel()
	m := New(t)
	content := archive(t)
	writer := m.bucket.Object("in").NewWriter(t.Context())
	writer.ContentEncoding = "gzip"
	_, err := io.WriteString(writer, content)
	expect.NoError(t, err)
	expect.NoError(t, writer.Close())
	expect.Equal(t, "exit", m.Start(single(with(script("j", `cat "$IN"`), Files("IN", "in"), nil))).Exit(), Exit{Stdout: content})
}

func TestDamagedContentIsNotTakenForGood(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.intercept(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/o/in") {
			w.Header().Set("X-Goog-Hash", "md5=x, crc32c=AAAAAA==")
			_, _ = io.WriteString(w, "damaged")
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), "precious", "PRECIOUS")))
		storage.ServeHTTP(w, r)
	})
	expectFailure(t, m.Start(single(with(script("j", "echo ran"), Files("IN", "in"), nil))).Exit(), "checksum")
	expectFailure(t, m.Start(single(with(script("j", `echo precious >"$OUT"`), nil, Files("OUT", "out")))).Exit(), "CRC32C")
	m.expectNoObject("out")
}

// The local Cloud Storage refuses names that no file can have, so this test serves them itself. Each holds its own name.
func TestObjectNamesStayTextAndInsideTheJobsFolder(t *testing.T) {
	t.Parallel()
	m := New(t)
	names := []string{
		"odd/a b $(touch x) `y` *?#%2F'\".txt", "odd/../../../../../escaped", "odd/..", "odd//./x", "odd/p", "odd/p/q",
		"odd/" + strings.Repeat("é", 508) + ".txt", "odd/" + strings.Repeat("d/", 509) + "xy",
	}
	var mu sync.Mutex
	var uploaded []string
	m.intercept(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		switch name := strings.TrimPrefix(r.URL.Path, "/storage/v1/b/files/o/"); {
		case slices.Contains(names, name):
			_, _ = io.WriteString(w, name)
		case r.URL.Query().Get("prefix") == "odd/":
			var items []map[string]string
			for _, name := range names {
				items = append(items, map[string]string{"name": name})
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"items": items})
		case r.Method == http.MethodPost && !r.URL.Query().Has("ifGenerationMatch"):
			body, _ := io.ReadAll(r.Body)
			var object struct{ Name string }
			_ = json.NewDecoder(strings.NewReader(string(body[slices.Index(body, '{'):]))).Decode(&object)
			mu.Lock()
			defer mu.Unlock()
			uploaded = append(uploaded, object.Name)
			_, _ = io.WriteString(w, "{}")
		default:
			storage.ServeHTTP(w, r)
		}
	})
	jobs := []protocol.Job{with(script("folder", `find "$IN" -type f | wc -l`), Files("IN", "odd/"), nil)}
	for i, name := range names {
		const text = `for path in "$IN" "$OUT"; do
				case $path in */../*|*/..) exit 1;; "${TMPDIR%/tmp}"/*) ;; *) exit 2;; esac
			done
			tee "$OUT" <"$IN"`
		jobs = append(jobs, with(script(fmt.Sprint(i), text), Files("IN", name), Files("OUT", name)))
	}
	expect.Equal(t, "exit", m.Start(Pack(2, jobs...)).Exit(), Exit{})
	endings := m.Endings()
	expect.Equal(t, "files in the folder", strings.TrimSpace(endings["folder"].Log), fmt.Sprint(len(names)))
	for i, name := range names {
		expect.Equal(t, "content", endings[fmt.Sprint(i)].Log, name)
	}
	mu.Lock()
	defer mu.Unlock()
	expect.Equal(t, "uploads", slices.Sorted(slices.Values(uploaded)), slices.Sorted(slices.Values(names)))
}
