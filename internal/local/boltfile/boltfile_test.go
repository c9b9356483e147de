package boltfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/chutejobs/chute/internal/local/boltfile"
	"github.com/chutejobs/chute/test/expect"
)

const records = 200

var (
	bucket   = []byte("records")
	value    = bytes.Repeat([]byte("v"), 100)
	contents = boltfile.Contents{IfDeleted: "the records are lost", Check: func(_, got []byte) error {
		if !bytes.Equal(got, value) {
			return errors.New("wrong value")
		}
		return nil
	}}
)

// soundFile returns the pages in use of a database.
func soundFile(t *testing.T) []byte {
	t.Helper()
	db, err := boltfile.Open(filepath.Join(t.TempDir(), "new", "a.db"), contents)
	expect.NoError(t, err)
	defer db.Close()
	expect.NoError(t, db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucket(bucket)
		for i := 0; i < records && err == nil; i++ {
			err = b.Put(fmt.Append(nil, i), value)
		}
		return err
	}))
	var file bytes.Buffer
	expect.NoError(t, db.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(&file)
		return err
	}))
	return file.Bytes()
}

// isRefused also checks that a refusal is clear and changes nothing, and that a file which opens is whole.
func isRefused(t *testing.T, file []byte) bool {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.db")
	expect.NoError(t, os.WriteFile(path, file, 0o600))
	db, err := boltfile.Open(path, contents)
	if err == nil {
		defer db.Close()
		expect.NoError(t, db.View(func(tx *bbolt.Tx) error {
			expect.Equal(t, "records", tx.Bucket(bucket).Stats().KeyN, records)
			return nil
		}))
		return false
	}
	if !strings.Contains(err.Error(), path+" is damaged") || !strings.Contains(err.Error(), contents.IfDeleted) {
		t.Errorf("the error does not name the file and what to do: %v", err)
	}
	if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, file) {
		t.Errorf("the damaged file was changed (%v)", err)
	}
	return true
}

func TestATruncatedFileIsRefused(t *testing.T) {
	t.Parallel()
	file := soundFile(t)
	expect.Equal(t, "a sound file is refused", isRefused(t, file), false)
	for size := 0; size < len(file); size += 2048 {
		expect.Equal(t, fmt.Sprint("refused at ", size, " bytes"), isRefused(t, file[:size]), true)
	}
}

func TestAnOverwrittenPageIsRefusedUnlessItIsUnused(t *testing.T) {
	t.Parallel()
	file, pageSize, random := soundFile(t), os.Getpagesize(), rand.NewChaCha8([32]byte{})
	const metaPages, pageHeader = 2, 16
	for name, damage := range map[string]func(page []byte){
		"zeros":                 func(page []byte) { clear(page) },
		"noise":                 func(page []byte) { _, _ = random.Read(page) },
		"noise behind a header": func(page []byte) { _, _ = random.Read(page[pageHeader:]) },
	} {
		refusals := 0
		for at := metaPages * pageSize; at < len(file); at += pageSize {
			damaged := slices.Clone(file)
			damage(damaged[at : at+pageSize])
			if isRefused(t, damaged) {
				refusals++
			}
		}
		if refusals == 0 {
			t.Errorf("no file with a page of %s was refused", name)
		}
	}
}
