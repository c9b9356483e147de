package localfirestore

import (
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// maxGroup bounds the commits that share one bbolt transaction.
const maxGroup = 256

type pendingCommit struct {
	writes []write
	// Once done is closed, err says whether reply holds.
	reply *firestorepb.CommitResponse
	err   error
	done  chan struct{}
}

// change replaces a document and its entries. A nil doc deletes it.
type change struct {
	name                string
	doc                 *firestorepb.Document
	oldEntries, entries map[string]string
}

// commit applies all of the writes or none, and returns once they are on disk.
func (db *database) commit(writes []write) (*firestorepb.CommitResponse, error) {
	c := &pendingCommit{writes: writes, done: make(chan struct{})}
	db.pending <- c
	<-c.done
	if c.err != nil {
		return nil, c.err
	}
	for _, w := range writes {
		if w.delete {
			db.deletes.Add(1)
		} else {
			db.writes.Add(1)
		}
		if observe := db.observer.Load(); observe != nil {
			(*observe)(w.name)
		}
	}
	return c.reply, nil
}

// commitGroups writes together the commits that arrived during the last write.
// Unlike bbolt's Batch, it never waits for company.
func (db *database) commitGroups() {
	for {
		select {
		case <-db.closing:
			return
		case first := <-db.pending:
			commits := db.gather(first)
			err := db.writeGroup(commits)
			for _, c := range commits {
				if err != nil {
					c.err = status.Errorf(codes.Internal, "write to local Firestore's file: %v", err)
				}
				close(c.done)
			}
		}
	}
}

func (db *database) gather(first *pendingCommit) []*pendingCommit {
	commits := []*pendingCommit{first}
	for len(commits) < maxGroup {
		select {
		case c := <-db.pending:
			commits = append(commits, c)
		default:
			return commits
		}
	}
	return commits
}

// writeGroup gives each commit its own outcome. An error fails them all.
func (db *database) writeGroup(commits []*pendingCommit) error {
	tx, err := db.file.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Does nothing after a commit.
	t, changed := tablesOf(tx), false
	for _, c := range commits {
		now, err := t.nextCommitTime()
		if err != nil {
			return err
		}
		var changes []change
		changes, c.reply, c.err = db.stage(t, c.writes, now)
		for _, change := range changes {
			if err := t.store(change); err != nil {
				return err
			}
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return tx.Commit()
}

// stage works out a commit's changes without making them, so that a refused
// commit leaves no trace in the transaction that it shares.
func (db *database) stage(t tables, writes []write, now *timestamppb.Timestamp) ([]change, *firestorepb.CommitResponse, error) {
	var changes []change
	reply := &firestorepb.CommitResponse{CommitTime: now}
	staged := map[string]*firestorepb.Document{}
	for _, w := range writes {
		old, isStaged := staged[w.name]
		if !isStaged {
			var err error
			if old, err = t.document(w.name); err != nil {
				return nil, nil, err
			}
		}
		doc, err := w.apply(old, now)
		if err != nil {
			return nil, nil, err
		}
		reply.WriteResults = append(reply.WriteResults, &firestorepb.WriteResult{UpdateTime: doc.GetUpdateTime()})
		if doc == old {
			continue
		}
		entries := db.schema.entries(doc)
		if err := checkEntries(w.name, entries); err != nil {
			return nil, nil, err
		}
		staged[w.name] = doc
		changes = append(changes, change{name: w.name, doc: doc, oldEntries: db.schema.entries(old), entries: entries})
	}
	return changes, reply, nil
}
