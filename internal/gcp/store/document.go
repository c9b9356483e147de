package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Shards spread each index on a rising time, which Firestore would otherwise cap at 500 writes a second.
// The jobs of pipelines have the last ones to themselves, so that a list can leave them out without reading them.
const (
	plainShards = 8
	shards      = plainShards + 2
)

// shardsOf returns the shard of a job on its own, and that of a pipeline's job.
func shardsOf(id string) (plain, inPipeline int) {
	sum := sha256.Sum256([]byte(id))
	plain = int(sum[0]) % plainShards
	return plain, plainShards + plain%(shards-plainShards)
}

func shardOf(r *job.Record) int {
	plain, inPipeline := shardsOf(r.ID)
	if r.Pipeline != "" {
		return inPipeline
	}
	return plain
}

// recordRoom is what Firestore's limit of 1 MiB leaves for the record and its tags, beside the short fields.
const recordRoom = 1<<20 - 4<<10

// document is a job as Firestore holds it: the record as one JSON string, and
// beside it copies of the few values that queries need.
type document struct {
	Format    int       `firestore:"format"`
	Record    string    `firestore:"record"`
	Shard     int       `firestore:"shard"`
	Tags      []string  `firestore:"tags,omitempty"`
	State     string    `firestore:"state,omitempty"`
	Cost      int64     `firestore:"cost"` // Zero is stored too, since an index leaves out what lacks a field.
	WatchKey  string    `firestore:"watchKey,omitempty"`
	WaitKey   string    `firestore:"waitKey,omitempty"`
	HoldKey   string    `firestore:"holdKey,omitempty"`
	PauseKey  string    `firestore:"pauseKey,omitempty"`
	PackKey   string    `firestore:"packKey,omitempty"`
	PackBy    time.Time `firestore:"packBy,omitempty"`
	CostKey   string    `firestore:"costKey,omitempty"`
	Counted   bool      `firestore:"counted,omitempty"` // SaveLedger sets it.
	CreatedAt time.Time `firestore:"createdAt,omitempty"`
	DueAt     time.Time `firestore:"dueAt,omitempty"`
	ExpireAt  time.Time `firestore:"expireAt,omitempty"`
}

func encode(r *job.Record) document {
	doc := document{
		Format: r.Format(), Shard: shardOf(r), Tags: tags(r),
		State: string(indexedState(r)), Cost: int64(ownCost(r)), Counted: r.Counted,
		CreatedAt: r.CreatedAt, DueAt: r.DueAt, ExpireAt: r.ExpireAt,
	}
	room := recordRoom
	for _, tag := range doc.Tags {
		room -= len(tag) + 1
	}
	doc.Record = job.EncodeWithin(*r, room)
	doc.WatchKey = r.WatchKey()
	if r.InLine() {
		doc.WaitKey = waitKey(r)
	}
	if r.Stage() != "" {
		doc.HoldKey = holdKey(r)
	}
	if r.HasUncountedCost() {
		doc.CostKey = r.Queue
	}
	if r.AwaitsPack() {
		doc.PackKey, doc.PackBy = r.PackKey(), r.Deadline
	}
	if r.IsHeld() {
		doc.PauseKey = pauseKey(r)
	}
	return doc
}

// updates replaces the whole document. An absent field keeps it out of that field's index.
func (d document) updates() []firestore.Update {
	return []firestore.Update{
		{Path: "format", Value: d.Format},
		{Path: "record", Value: d.Record},
		{Path: "shard", Value: d.Shard},
		{Path: "tags", Value: d.Tags},
		{Path: "cost", Value: d.Cost},
		setOrDelete("state", d.State),
		setOrDelete("watchKey", d.WatchKey),
		setOrDelete("waitKey", d.WaitKey),
		setOrDelete("holdKey", d.HoldKey),
		setOrDelete("pauseKey", d.PauseKey),
		setOrDelete("packKey", d.PackKey),
		setOrDelete("packBy", d.PackBy),
		setOrDelete("costKey", d.CostKey),
		setOrDelete("counted", d.Counted),
		setOrDelete("createdAt", d.CreatedAt),
		setOrDelete("dueAt", d.DueAt),
		setOrDelete("expireAt", d.ExpireAt),
	}
}

func setOrDelete[T comparable](path string, value T) firestore.Update {
	var zero T
	if value == zero {
		return firestore.Update{Path: path, Value: firestore.Delete}
	}
	return firestore.Update{Path: path, Value: value}
}

func decode(snapshot *firestore.DocumentSnapshot) (job.Record, error) {
	var (
		doc    document
		record job.Record
	)
	err := snapshot.DataTo(&doc)
	// The format is read alone, since a later one need not fit the document type.
	stored, _ := snapshot.DataAt("format")
	switch version, _ := stored.(int64); {
	case version > job.LatestFormat:
		err = fmt.Errorf("it has format %d, and this version of Chute reads up to %d; upgrade it", version, job.LatestFormat)
	case err == nil:
		err = json.Unmarshal([]byte(doc.Record), &record)
	}
	if err != nil {
		return job.Record{}, fmt.Errorf("decode job %s: %w", snapshot.Ref.ID, err)
	}
	record.Version, record.Counted = snapshot.UpdateTime, doc.Counted
	return record, nil
}

const (
	triggerTag = "feed:"
	sentTag    = "sent:"
)

// tags lets one index serve every filter of a list.
func tags(r *job.Record) []string {
	if r.IsPlaceholder() {
		return nil
	}
	var all [][]string
	// A pack is in no list and no count of jobs.
	if !r.IsPack() {
		own := Filter{Queue: r.Queue, Labels: r.Labels, Pipeline: r.Pipeline, Step: r.Step}
		if r.Pipeline == "" { // Under a rule, a pipeline stands for its jobs.
			own.Rule = r.Rule()
		}
		own.States = []api.State{r.State}
		all = own.tagGroups()
		all = append(all, searchTags(r), pipelineSearchTags(r))
	}
	if trigger := job.TriggerOf(r.Source); trigger != "" {
		all = append(all, []string{triggerTag + trigger})
	}
	all = append(all, dependencyTags(r), packTags(r), pipelineTags(r))
	if key := r.SentTo(); key != "" {
		all = append(all, []string{sentTag + key})
	}
	if r.ListKey() != "" {
		all = append(all, []string{slotTag(job.SlotOf(r.ID))})
	}
	return slices.Sorted(slices.Values(slices.Concat(all...)))
}

// labelTag is a hash, since Firestore cuts indexed values at 1,500 bytes.
func labelTag(key, value string) string {
	sum := sha256.Sum256([]byte(key + "\n" + value))
	return "label:" + hex.EncodeToString(sum[:12])
}
