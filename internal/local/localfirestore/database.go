package localfirestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chutejobs/chute/internal/local/boltfile"
)

var (
	documentsBucket = []byte("documents")
	entriesBucket   = []byte("entries")
	metaBucket      = []byte("meta")
	lastCommitKey   = []byte("lastCommit")
	fingerprintKey  = []byte("indexes")
)

// database is the bbolt file, and the goroutines that write to it.
type database struct {
	file    *bbolt.DB
	schema  *schema
	pending chan *pendingCommit
	closing chan struct{}
	workers sync.WaitGroup

	reads, writes, deletes atomic.Int64
	observer               atomic.Pointer[func(document string)]
}

func openDatabase(path string, s *schema) (*database, error) {
	file, err := boltfile.Open(path, boltfile.Contents{
		Check:     checkStored,
		IfDeleted: "the records of all jobs are lost, and the buckets are kept",
	})
	if err != nil {
		return nil, err
	}
	if err := file.Update(func(tx *bbolt.Tx) error { return prepare(tx, s) }); err != nil {
		closeErr := file.Close()
		return nil, errors.Join(err, closeErr)
	}
	db := &database{file: file, schema: s, pending: make(chan *pendingCommit), closing: make(chan struct{})}
	db.workers.Go(db.commitGroups)
	db.workers.Go(db.expirePeriodically)
	return db, nil
}

func checkStored(bucket, value []byte) error {
	if !bytes.Equal(bucket, documentsBucket) {
		return nil
	}
	return proto.Unmarshal(value, new(firestorepb.Document))
}

// close must follow the end of every call.
func (db *database) close() error {
	close(db.closing)
	db.workers.Wait()
	return db.file.Close()
}

func (db *database) view(read func(tables) error) error {
	return db.file.View(func(tx *bbolt.Tx) error { return read(tablesOf(tx)) })
}

// prepare creates the buckets, and rebuilds the entries if they follow other definitions.
func prepare(tx *bbolt.Tx, s *schema) error {
	for _, name := range [][]byte{documentsBucket, entriesBucket, metaBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	if bytes.Equal(tablesOf(tx).meta.Get(fingerprintKey), s.fingerprint) {
		return nil
	}
	if err := tx.DeleteBucket(entriesBucket); err != nil {
		return err
	}
	if _, err := tx.CreateBucket(entriesBucket); err != nil {
		return err
	}
	t, entries := tablesOf(tx), map[string]string{}
	err := t.documents.ForEach(func(name, _ []byte) error {
		doc, err := t.document(string(name))
		maps.Copy(entries, s.entries(doc))
		return err
	})
	if err != nil {
		return err
	}
	if err := t.replaceEntries(nil, entries); err != nil {
		return err
	}
	return t.meta.Put(fingerprintKey, s.fingerprint)
}

// tables are the file's buckets within one transaction.
type tables struct{ documents, entries, meta *bbolt.Bucket }

func tablesOf(tx *bbolt.Tx) tables {
	return tables{tx.Bucket(documentsBucket), tx.Bucket(entriesBucket), tx.Bucket(metaBucket)}
}

// document returns nil if there is none of that name.
func (t tables) document(name string) (*firestorepb.Document, error) {
	stored := t.documents.Get([]byte(name))
	if stored == nil {
		return nil, nil
	}
	var doc firestorepb.Document
	if err := proto.Unmarshal(stored, &doc); err != nil {
		return nil, fmt.Errorf("decode document %s: %w", name, err)
	}
	return &doc, nil
}

// store writes a change to a document and to its entries.
func (t tables) store(c change) error {
	if err := t.replaceEntries(c.oldEntries, c.entries); err != nil {
		return err
	}
	if c.doc == nil {
		return t.documents.Delete([]byte(c.name))
	}
	encoded, err := proto.Marshal(c.doc)
	if err != nil {
		return err
	}
	return t.documents.Put([]byte(c.name), encoded)
}

func (t tables) replaceEntries(before, after map[string]string) error {
	for key := range before {
		if _, kept := after[key]; !kept {
			if err := t.entries.Delete([]byte(key)); err != nil {
				return err
			}
		}
	}
	// bbolt splits pages only on commit, so many keys in random order take quadratic time.
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if _, kept := before[key]; !kept {
			if err := t.entries.Put([]byte(key), []byte(after[key])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t tables) lastCommitMicros() int64 {
	micros, _ := binary.Varint(t.meta.Get(lastCommitKey)) // Zero in a new file.
	return micros
}

// readTime is the present, or the last commit's time if the clock was set back.
func (t tables) readTime() *timestamppb.Timestamp {
	return timestamppb.New(time.UnixMicro(max(time.Now().UnixMicro(), t.lastCommitMicros())))
}

// nextCommitTime returns a time later than that of any stored commit.
func (t tables) nextCommitTime() (*timestamppb.Timestamp, error) {
	micros := max(time.Now().UnixMicro(), t.lastCommitMicros()+1)
	return timestamppb.New(time.UnixMicro(micros)), t.meta.Put(lastCommitKey, binary.AppendVarint(nil, micros))
}
