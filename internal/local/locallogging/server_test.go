package locallogging_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	logging "cloud.google.com/go/logging/apiv2"
	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/locallogging"
	"github.com/chutejobs/chute/internal/local/loopback/loopbacktest"
	"github.com/chutejobs/chute/test/expect"
)

type request = loggingpb.ListLogEntriesRequest

var project = []string{"projects/test"}

type fixture struct {
	*logging.Client
	server *locallogging.Server
}

func start(t *testing.T, dir string) fixture {
	t.Helper()
	server, err := locallogging.Start(0, dir)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	client, err := logging.NewClient(t.Context(), gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return fixture{client, server}
}

func (f fixture) print(t *testing.T, uid string, task int64, pieces ...string) {
	t.Helper()
	w := f.server.Writer(locallogging.Stream{Project: "test", Location: "here", JobID: "job", JobUID: uid, TaskIndex: task})
	for _, piece := range pieces {
		_, err := io.WriteString(w, piece)
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
}

func (f fixture) texts(t *testing.T, req *request) (texts []string) {
	t.Helper()
	req.ResourceNames = project
	for entry, err := range f.ListLogEntries(t.Context(), req).All() {
		expect.NoError(t, err)
		texts = append(texts, entry.GetTextPayload())
	}
	return texts
}

func TestEachLineIsAnEntry(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	long := strings.Repeat("x", 64<<10)
	f.print(t, "a", 0, "one\ntw", "o\n\nbad \xff\n", long+"\n", long+"y\nlast")
	expect.Equal(
		t, "entries", f.texts(t, &request{}),
		[]string{"one", "two", "", "bad \uFFFD", long, long + " [line cut at 64 KiB]", "last"},
	)
}

func TestFiltersOrderAndPages(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.print(t, "a", 0, "1\n2\n")
	f.print(t, "b", 0, "3\n")
	f.print(t, "a", 1, "4\n")
	first, err := f.ListLogEntries(t.Context(), &request{ResourceNames: project}).Next()
	expect.NoError(t, err)
	stamp := `"` + first.GetTimestamp().AsTime().Format(time.RFC3339Nano) + `"`
	for filter, want := range map[string]string{
		``: "1234",
		`logName="projects/test/logs/batch_task_logs" AND labels.job_uid="a"`: "124",
		`logName="projects/test/logs/other"`:                                  "",
		`labels.task_id=~"-group0-0$"`:                                        "123",
		`labels.job_uid=a labels.task_id="a-group0-1"`:                        "4",
		`labels.job_uid=unknown`:                                              "",
		`timestamp>` + stamp:                                                  "234",
		`timestamp<=` + stamp:                                                 "1",
	} {
		expect.Equal(t, filter, strings.Join(f.texts(t, &request{Filter: filter, PageSize: 2}), ""), want)
	}
	expect.Equal(t, "newest first", f.texts(t, &request{OrderBy: "timestamp desc", PageSize: 3}), []string{"4", "3", "2", "1"})
	if _, err := f.ListLogEntries(t.Context(), &request{ResourceNames: []string{"projects/other"}}).
		Next(); !errors.Is(
		err,
		iterator.Done,
	) {
		t.Errorf("listing another project: %v, want no entries", err)
	}
}

func TestARestartLosesOnlyAnUnfinishedEntry(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := start(t, dir)
	f.print(t, "a", 0, "kept\ncut short\n")
	expect.NoError(t, f.server.Close())
	path := filepath.Join(dir, "a.log")
	info, err := os.Stat(path)
	expect.NoError(t, err)
	expect.NoError(t, os.Truncate(path, info.Size()-5))
	f = start(t, dir)
	f.print(t, "a", 0, "later\n")
	expect.Equal(t, "entries", f.texts(t, &request{}), []string{"kept", "later"})
}

func TestAFloodKeepsItsEndAndSaysThatItWasCut(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.print(t, "a", 0, "first\n")
	for mib := range 18 {
		if mib == 10 {
			whole := f.texts(t, &request{})
			expect.Equal(t, "entries while nothing is cut", len(whole), 1+10*16)
		}
		f.print(t, "a", 0, strings.Repeat(strings.Repeat("x", 64<<10)+"\n", 16))
	}
	f.print(t, "a", 0, "last\n")
	texts := f.texts(t, &request{})
	if len(texts) < 128 || texts[0] == "first" || texts[len(texts)-1] != "last" {
		t.Errorf("got %d entries, want at least the newest 8 MiB and not the first line", len(texts))
	}
	if !strings.HasPrefix(texts[0], "[earlier lines were cut") || strings.Contains(strings.Join(texts[1:], ""), "cut") {
		t.Errorf("the log starts with %.80q, want the one notice of the cut", texts[0])
	}
}

func TestLinesOutlastADiskThatRefusesThemOrTheLogSaysThatTheyAreLost(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "logs")
	f := start(t, dir)
	expect.NoError(t, os.Remove(dir))
	f.print(t, "a", 0, "early\n")
	expect.Equal(t, "entries during the trouble", f.texts(t, &request{Filter: "labels.job_uid=a"}), []string{"early"})
	for range 20 {
		f.print(t, "a", 0, strings.Repeat("x", 64<<10)+"\n")
	}
	expect.NoError(t, os.Mkdir(dir, 0o700))
	f.print(t, "a", 0, "late\n")

	texts := slices.DeleteFunc(start(t, dir).texts(t, &request{}), func(text string) bool { return text[0] == 'x' })
	const notice = "[lines were lost here: the log could not be written to the disk]"
	expect.Equal(t, "entries on disk", texts, []string{"early", notice, "late"})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	for req, want := range map[*request]codes.Code{
		{}: codes.InvalidArgument,
		{ResourceNames: project, OrderBy: "severity"}:                            codes.InvalidArgument,
		{ResourceNames: project, PageSize: 1001}:                                 codes.InvalidArgument,
		{ResourceNames: project, Filter: "timestamp>soon"}:                       codes.InvalidArgument,
		{ResourceNames: project, Filter: "labels.job_uid=a OR labels.job_uid=b"}: codes.Unimplemented,
	} {
		_, err := f.ListLogEntries(t.Context(), req).Next()
		expect.Equal(t, req.String(), status.Code(err), want)
	}
	loopbacktest.CheckGRPC(t, f.server.Addr(), "/google.logging.v2.LoggingServiceV2/ListLogEntries")
}

func TestALaggingLogIsLateAndGivesEmptyPages(t *testing.T) {
	t.Parallel()
	f := start(t, t.TempDir())
	f.print(t, "a", 0, "1\n2\n3\n")
	f.server.SetLag(locallogging.Lag{Delay: time.Hour})
	expect.Equal(t, "entries while it is late", len(f.texts(t, &request{})), 0)

	f.server.SetLag(locallogging.Lag{EmptyPages: 2})
	page, token, err := f.ListLogEntries(t.Context(), &request{ResourceNames: project}).InternalFetch(10, "")
	if err != nil || len(page) > 0 || token == "" {
		t.Errorf("the first page is %v with the token %q (%v), want only a token", page, token, err)
	}
	expect.Equal(t, "entries", f.texts(t, &request{PageSize: 2}), []string{"1", "2", "3"})
}
