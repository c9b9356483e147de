package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"cloud.google.com/go/firestore"
	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/internal/job/quota"
)

// oversizePrefix starts the waitKey of a job that is set aside: PREFIX QUEUE/RESOURCE/AMOUNT/LANE/RANK.
// It sorts after every line. Only the key changes, so any later write of the record puts the job back.
const oversizePrefix = "~oversize/"

func oversizeOfQueue(name string) string { return oversizePrefix + name + "/" }

func oversizeOfResource(o quota.Oversize) string { return oversizeOfQueue(o.Queue) + o.Resource + "/" }

// oversizeOfAmount pads the amount, so that the keys sort by it.
func oversizeOfAmount(o quota.Oversize) string {
	return fmt.Sprintf("%s%019d/", oversizeOfResource(o), o.Amount)
}

// parseOversizeKey also returns the key that the job had in its line.
func parseOversizeKey(key string) (o quota.Oversize, keyInLine string) {
	var amount string
	rest := strings.TrimPrefix(key, oversizePrefix)
	o.Queue, rest, _ = strings.Cut(rest, "/")
	o.Resource, rest, _ = strings.Cut(rest, "/")
	amount, rest, _ = strings.Cut(rest, "/")
	o.Amount, _ = strconv.ParseInt(amount, 10, 64) // Only SetAside writes these keys.
	return o, o.Queue + "/" + rest
}

// SetAside takes all of the jobs out of their line, or returns job.ErrConflict if any has changed.
func (s *Store) SetAside(ctx context.Context, jobs []quota.OversizeJob) error {
	writes := s.newBatch()
	for _, each := range jobs {
		record := &each.Record
		key := oversizeOfAmount(each.Oversize) + strings.TrimPrefix(waitKey(record), record.Queue+"/")
		writes.Update(s.jobs.Doc(record.ID), setWaitKey(key), firestore.LastUpdateTime(record.Version))
	}
	if err := commit(ctx, writes); err != nil {
		return fmt.Errorf("set aside %s: %w", english.Plural(len(jobs), "oversize job", ""), err)
	}
	return nil
}

// SmallestOversize returns, for each queue and resource, the least that a job which is set aside needs.
func (s *Store) SmallestOversize(ctx context.Context) (smallest []quota.Oversize, err error) {
	err = s.skipScan(ctx, "waitKey", oversizePrefix, func(key string) (string, error) {
		o, _ := parseOversizeKey(key)
		smallest = append(smallest, o)
		return max(key, past(oversizeOfResource(o))), nil
	})
	return smallest, err
}

// PutBack returns up to limit jobs to their line, of those that were set aside for needing no more
// of a resource than most says. It returns how many, or job.ErrConflict if one changes meanwhile.
func (s *Store) PutBack(ctx context.Context, most quota.Oversize, limit int) (int, error) {
	query := s.between("waitKey", oversizeOfResource(most), past(oversizeOfAmount(most)))
	snapshots, err := run(ctx, query.Select("waitKey").Limit(limit))
	if err != nil {
		return 0, fmt.Errorf("find the jobs that were too large: %w", err)
	}
	if len(snapshots) == 0 {
		return 0, nil
	}
	writes := s.newBatch()
	for _, snapshot := range snapshots {
		_, key := parseOversizeKey(field[string](snapshot, "waitKey"))
		writes.Update(snapshot.Ref, setWaitKey(key), firestore.LastUpdateTime(snapshot.UpdateTime))
	}
	if err := commit(ctx, writes); err != nil {
		return 0, fmt.Errorf("put %s back in line: %w", english.Plural(len(snapshots), "job", ""), err)
	}
	return len(snapshots), nil
}

func setWaitKey(key string) []firestore.Update {
	return []firestore.Update{{Path: "waitKey", Value: key}}
}
