package localfirestore

import (
	"bytes"
	"log/slog"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// expiryInterval leaves an expired document readable for a while, as Firestore does.
	expiryInterval = time.Minute
	// expiryBatch bounds how long commits wait behind the deletions.
	expiryBatch = 500
)

func expiryKey(at time.Time) []byte { return appendInt(slices.Clone(expiryPrefix), at.UnixMicro()) }

// expirePeriodically deletes the documents whose TTL field has passed, from the start.
func (db *database) expirePeriodically() {
	for {
		wait := expiryInterval
		switch deleted, err := db.expire(time.Now()); {
		case err != nil:
			slog.Error("local Firestore could not delete expired documents", "error", err)
		case deleted == expiryBatch:
			wait = 0
		}
		select {
		case <-db.closing:
			return
		case <-time.After(wait):
		}
	}
}

// expire deletes one batch and returns its size.
func (db *database) expire(now time.Time) (int, error) {
	var names []string
	err := db.file.Update(func(tx *bbolt.Tx) error {
		t := tablesOf(tx)
		cursor, end := t.entries.Cursor(), expiryKey(now)
		key, name := cursor.Seek(expiryPrefix)
		for ; key != nil && bytes.Compare(key, end) < 0 && len(names) < expiryBatch; key, name = cursor.Next() {
			names = append(names, string(name))
		}
		for _, name := range names {
			doc, err := t.document(name)
			if err != nil {
				return err
			}
			if err := t.store(change{name: name, oldEntries: db.schema.entries(doc)}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	db.deletes.Add(int64(len(names)))
	return len(names), nil
}
