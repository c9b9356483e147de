package localfirestore_test

import (
	"testing"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"

	"github.com/chutejobs/chute/test/expect"
)

func TestASumNeedsItsFieldInAnIndex(t *testing.T) {
	jobs := start(t).Collection("jobs")
	for id, fields := range map[string]data{
		"a": {"shard": 0, "due": 3}, "b": {"shard": 0, "due": 4}, "text": {"shard": 0, "due": "5"},
		"without": {"shard": 0}, "other": {"shard": 1, "due": 100},
	} {
		expect.NoError(t, errorOf(jobs.Doc(id).Create(t.Context(), fields)))
	}
	aggregate := func(query firestore.Query, field string) (firestore.AggregationResult, error) {
		return query.NewAggregationQuery().WithCount("n").WithSum(field, "sum").Get(t.Context())
	}
	result, err := aggregate(jobs.Where("shard", "==", 0), "due")
	expect.NoError(t, err)
	expect.Equal(t, "sum", result["sum"].(*firestorepb.Value).GetIntegerValue(), 7)
	expect.Equal(t, "documents with the field", result["n"].(*firestorepb.Value).GetIntegerValue(), 3)

	// The index on the shard and the time serves these queries, but has no size.
	wantCode(t, errorOf(aggregate(jobs.Where("shard", "==", 0).Where("due", ">", 0), "size")), codes.FailedPrecondition)
	wantCode(t, errorOf(aggregate(jobs.Query, "size")), codes.FailedPrecondition)
}
