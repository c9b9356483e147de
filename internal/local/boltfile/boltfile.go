// Package boltfile opens the stand-ins' bbolt databases, after checking them.
// bbolt trusts its file, and crashes the process on one that is damaged.
package boltfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockWait lets a process that was just killed release the file.
const lockWait = time.Second

// Contents describes what a database holds.
type Contents struct {
	// Check returns an error for a value that cannot be decoded.
	Check func(bucket, value []byte) error
	// IfDeleted tells the user what deleting the file would cost.
	IfDeleted string
}

// Open opens or creates the database at path. Its errors name the file.
func Open(path string, contents Contents) (*bbolt.DB, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return create(path)
	} else if err != nil {
		return nil, err
	}
	err = verify(path, info.Size(), contents)
	_, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout), isSystemError:
		return nil, cannotOpen(path, err)
	case err != nil:
		advice := "Restore it from a copy, or delete it and start again: " + contents.IfDeleted
		return nil, fmt.Errorf("the database %s is damaged: %w\n%s", path, err, advice)
	}
	return open(path)
}

func create(path string) (*bbolt.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	db, err := open(path)
	if err != nil && !errors.Is(err, bolterrors.ErrTimeout) {
		_ = os.Remove(path) // What a full disk let through would count as damage at the next start.
	}
	return db, err
}

func open(path string) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, cannotOpen(path, err)
	}
	return db, nil
}

func cannotOpen(path string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("open %s: another process is using the file; stop it, or use another folder: %w", path, err)
	}
	return fmt.Errorf("open %s: %w", path, err)
}

// verify reads the whole file, and changes nothing.
func verify(path string, size int64, contents Contents) (err error) {
	if size == 0 {
		return errors.New("it is empty") // bbolt would take it for a new database.
	}
	// The file is mapped into memory, so a bad offset is a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a page cannot be read")
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if size < tx.Size() {
			return fmt.Errorf("it is cut short, at %d of %d bytes", size, tx.Size())
		}
		// This goes first, since checkPages runs on another goroutine, where a fault would be fatal.
		if err := checkValues(tx, contents); err != nil {
			return err
		}
		return checkPages(tx)
	})
}

func checkValues(tx *bbolt.Tx, contents Contents) error {
	return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			if err := contents.Check(name, value); err != nil {
				return fmt.Errorf("the record %.200q cannot be decoded: %w", key, err)
			}
			return nil
		})
	})
}

func checkPages(tx *bbolt.Tx) (first error) {
	for err := range tx.Check() {
		if first == nil {
			first = fmt.Errorf("its pages do not fit together: %.200s", err.Error())
		}
	}
	return first
}
