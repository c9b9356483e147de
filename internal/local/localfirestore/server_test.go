package localfirestore_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/internal/local/loopback/loopbacktest"
	"github.com/chutejobs/chute/test/expect"
)

// Only "jobs" has settings; any other collection has the automatic indexes.
const testIndexes = `{
  "indexes": [
    {"collectionGroup": "jobs", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "due", "order": "ASCENDING"}]},
    {"collectionGroup": "jobs", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "owner", "order": "ASCENDING"}, {"fieldPath": "due", "order": "ASCENDING"}]},
    {"collectionGroup": "jobs", "queryScope": "COLLECTION", "fields": [
      {"fieldPath": "shard", "order": "ASCENDING"}, {"fieldPath": "tags", "arrayConfig": "CONTAINS"}, {"fieldPath": "due", "order": "DESCENDING"}]}
  ],
  "fieldOverrides": [
    {"collectionGroup": "jobs", "fieldPath": "*", "indexes": []},
    {"collectionGroup": "jobs", "fieldPath": "labels", "indexes": [{"queryScope": "COLLECTION", "order": "ASCENDING"}]},
    {"collectionGroup": "jobs", "fieldPath": "expireAt", "ttl": true, "indexes": []}
  ]
}`

type data = map[string]any

type fixture struct {
	*firestore.Client
	server *localfirestore.Server
	path   string
}

func start(t testing.TB) fixture {
	return startAt(t, filepath.Join(t.TempDir(), "firestore.db"), testIndexes)
}

func startAt(t testing.TB, path, indexes string) fixture {
	t.Helper()
	server, err := localfirestore.Start(0, path, []byte(indexes))
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	return fixture{connect(t, server, "chute"), server, path}
}

func connect(t testing.TB, server *localfirestore.Server, database string) *firestore.Client {
	t.Helper()
	client, err := firestore.NewClientWithDatabase(t.Context(), "test", database, gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (f fixture) restart(t testing.TB, indexes string) fixture {
	t.Helper()
	expect.NoError(t, f.server.Close())
	return startAt(t, f.path, indexes)
}

// raw returns the generated client, which neither retries nor checks its requests.
func (f fixture) raw(t testing.TB) firestorepb.FirestoreClient {
	t.Helper()
	conn, err := grpc.NewClient(f.server.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return firestorepb.NewFirestoreClient(conn)
}

func (f fixture) set(t testing.TB, path string, content data) {
	t.Helper()
	_, err := f.Doc(path).Set(t.Context(), content)
	expect.NoError(t, err)
}

// setAll writes the documents in one commit.
func (f fixture) setAll(ctx context.Context, docs map[string]data) error {
	batch := f.Batch() //nolint:staticcheck // The client's only atomic commit without a transaction.
	for path, content := range docs {
		batch.Set(f.Doc(path), content)
	}
	_, err := batch.Commit(ctx)
	return err
}

func (f fixture) get(t testing.TB, path string) *firestore.DocumentSnapshot {
	t.Helper()
	docs, err := f.GetAll(t.Context(), []*firestore.DocumentRef{f.Doc(path)})
	expect.NoError(t, err)
	return docs[0]
}

func wantCode(t testing.TB, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("got %.300v, want %v", err, want)
	}
}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestTheDeployedIndexFileIsUnderstood(t *testing.T) {
	startAt(t, filepath.Join(t.TempDir(), "new", "firestore.db"), string(infra.FirestoreIndexes))
}

func TestAFaultyIndexFileIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"indexs": []}`: `unknown field "indexs"`,
		`{"indexes": [{"fields": [{"fieldPath": "a", "order": "ASCENDING"}]}]}`:                  "two fields",
		`{"indexes": [{"fields": [{"fieldPath": "a", "order": "UP"}]}]}`:                         "indexes[0]: a field needs",
		`{"indexes": [{"queryScope": "COLLECTION_GROUP", "fields": [{"fieldPath": "a"}]}]}`:      "only COLLECTION",
		`{"fieldOverrides": [{"fieldPath": "a", "ttl": true}, {"fieldPath": "b", "ttl": true}]}`: "one TTL field",
	} {
		_, err := localfirestore.Start(0, filepath.Join(t.TempDir(), "db"), []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start with %s: got %v, want %q", text, err, want)
		}
	}
}

func TestAFileInUseIsRefused(t *testing.T) {
	t.Parallel()
	_, err := localfirestore.Start(0, start(t).path, []byte(testIndexes))
	if err == nil || !strings.Contains(err.Error(), "another process is using the file") {
		t.Errorf("got %v, want to hear that the file is in use", err)
	}
}

func TestDatabasesAndSubcollectionsKeepTheirOwnDocuments(t *testing.T) {
	f := start(t)
	f.set(t, "things/a", data{})
	f.set(t, "things/a/things/b", data{})
	wantEqual(t, ids(t, f.Collection("things").Query), "a")
	wantEqual(t, ids(t, f.Collection("things/a/things").Query), "b")
	other := connect(t, f.server, firestore.DefaultDatabaseID)
	wantEqual(t, ids(t, other.Collection("things").Query), "")
	wantCode(t, errorOf(other.Doc("things/a").Get(t.Context())), codes.NotFound)
}

func TestIndexesFollowTheirDefinitionsAcrossRestarts(t *testing.T) {
	query := func(f fixture) firestore.Query {
		return f.Collection("jobs").Where("shard", "==", 1).OrderBy("due", firestore.Asc)
	}
	f := start(t)
	f.set(t, "jobs/a", data{"shard": 1, "due": 1})
	f = f.restart(t, "{}")
	wantCode(t, errorOf(query(f).Documents(t.Context()).GetAll()), codes.FailedPrecondition)
	wantEqual(t, ids(t, f.Collection("jobs").Where("due", "==", 1)), "a")
	f.set(t, "jobs/a", data{"shard": 1, "due": 3})
	f.set(t, "jobs/b", data{"shard": 1, "due": 2})
	wantEqual(t, ids(t, query(f.restart(t, testIndexes))), "b a")
}

func TestExpiredDocumentsAreDeletedInTheBackground(t *testing.T) {
	const expired = 1200
	f := startAt(t, filepath.Join(t.TempDir(), "db"), "{}")
	earlier := time.Now().Add(-time.Hour)
	docs := map[string]data{
		"jobs/later":  {"expireAt": time.Now().Add(time.Hour)},
		"jobs/text":   {"expireAt": "yesterday"},
		"things/kept": {"expireAt": earlier},
	}
	for i := range expired {
		docs[fmt.Sprint("jobs/", i)] = data{"expireAt": earlier}
	}
	expect.NoError(t, f.setAll(t.Context(), docs))
	f = f.restart(t, testIndexes)
	for deadline := time.Now().Add(time.Minute); f.server.Counts().Deletes < expired && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	wantEqual(t, ids(t, f.Collection("jobs").Query), "later text")
	wantEqual(t, ids(t, f.Collection("things").Query), "kept")
}

func TestOperationsAreCountedAsFirestoreBillsThem(t *testing.T) {
	f, docs := start(t), map[string]data{}
	for i := range 1001 {
		docs[fmt.Sprint("jobs/", i)] = data{}
	}
	jobs := f.Collection("jobs")
	var want localfirestore.Counts
	step := func(name string, reads, writes, deletes int64, err error) {
		t.Helper()
		expect.NoError(t, err)
		want = localfirestore.Counts{Reads: want.Reads + reads, Writes: want.Writes + writes, Deletes: want.Deletes + deletes}
		if got := f.server.Counts(); got != want {
			t.Fatalf("after %s: got %+v, want %+v", name, got, want)
		}
	}
	step("an empty query", 1, 0, 0, errorOf(jobs.Documents(t.Context()).GetAll()))
	step("an empty count", 1, 0, 0, errorOf(jobs.NewAggregationQuery().WithCount("n").Get(t.Context())))
	step("a commit", 0, 1001, 0, f.setAll(t.Context(), docs))
	step("a write that changes nothing", 0, 1, 0, errorOf(jobs.Doc("1").Set(t.Context(), data{})))
	step(
		"a found and a missing document", 2, 0, 0,
		errorOf(f.GetAll(t.Context(), []*firestore.DocumentRef{jobs.Doc("1"), jobs.Doc("x")})),
	)
	step("a query with an offset", 7, 0, 0, errorOf(jobs.Offset(2).Limit(5).Documents(t.Context()).GetAll()))
	step("a count of 1,001", 2, 0, 0, errorOf(jobs.NewAggregationQuery().WithCount("n").Get(t.Context())))
	step("a delete", 0, 0, 1, errorOf(jobs.Doc("1").Delete(t.Context())))
	step("a count of 1,000", 1, 0, 0, errorOf(jobs.NewAggregationQuery().WithCount("n").Get(t.Context())))
}

func TestAnOutageFailsCallsUntilItEnds(t *testing.T) {
	f := start(t)
	f.set(t, "jobs/a", data{})
	raw, get := f.raw(t), &firestorepb.GetDocumentRequest{Name: f.Doc("jobs/a").Path}
	f.server.SetUnavailable(true)
	wantCode(t, errorOf(raw.GetDocument(t.Context(), get)), codes.Unavailable)
	stream, err := raw.RunQuery(t.Context(), &firestorepb.RunQueryRequest{})
	expect.NoError(t, err)
	wantCode(t, errorOf(stream.Recv()), codes.Unavailable)
	f.server.SetUnavailable(false)
	wantCode(t, errorOf(raw.GetDocument(t.Context(), get)), codes.OK)
	wantCode(
		t, errorOf(raw.GetDocument(t.Context(), &firestorepb.GetDocumentRequest{Name: f.Doc("jobs/b").Path})),
		codes.NotFound,
	)
}

func TestOtherFeaturesAnswerUnimplemented(t *testing.T) {
	f, ctx := start(t), t.Context()
	things := f.Collection("things")
	for name, err := range map[string]error{
		"transaction":      f.RunTransaction(ctx, func(context.Context, *firestore.Transaction) error { return nil }),
		"transform":        errorOf(things.Doc("a").Set(ctx, data{"at": firestore.ServerTimestamp})),
		"listener":         errorOf(things.Snapshots(ctx).Next()),
		"collection group": errorOf(f.CollectionGroup("things").Documents(ctx).GetAll()),
		"not equal":        errorOf(things.Where("a", "!=", 1).Documents(ctx).GetAll()),
		"two ranges":       errorOf(things.Where("a", ">", 1).Where("b", ">", 1).Documents(ctx).GetAll()),
		"average":          errorOf(things.NewAggregationQuery().WithAvg("a", "average").Get(ctx)),
	} {
		t.Run(name, func(t *testing.T) { wantCode(t, err, codes.Unimplemented) })
	}
}

func TestAListenersTargetIsRemovedWithTheCause(t *testing.T) {
	stream, err := start(t).raw(t).Listen(t.Context())
	expect.NoError(t, err)
	target := &firestorepb.ListenRequest_AddTarget{AddTarget: &firestorepb.Target{TargetId: 7}}
	expect.NoError(t, stream.Send(&firestorepb.ListenRequest{TargetChange: target}))
	reply, err := stream.Recv()
	expect.NoError(t, err)
	change := reply.GetTargetChange()
	wantEqual(t, change.GetTargetChangeType(), firestorepb.TargetChange_REMOVE)
	wantEqual(t, change.GetTargetIds(), []int32{7})
	wantCode(t, status.ErrorProto(change.GetCause()), codes.Unimplemented)
}

func TestWebPagesAreRefused(t *testing.T) {
	t.Parallel()
	loopbacktest.CheckGRPC(t, start(t).server.Addr(), "/google.firestore.v1.Firestore/Commit")
}
