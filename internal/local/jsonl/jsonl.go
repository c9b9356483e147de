// Package jsonl appends to a file that has one JSON value on each line.
package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
)

const readBackBytes = 64 << 10

// File never joins a line to one that a crash or a full disk left unfinished.
// It is safe for concurrent use, within the one process that writes to it.
type File struct {
	file *os.File

	mu sync.Mutex
	// endsWhole is set while the file is known to end with a whole line.
	endsWhole bool
}

// Open opens or creates the file. It changes nothing before the first write.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &File{file: file}, nil
}

// Write appends whole lines.
func (f *File) Write(lines []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.endsWhole {
		if err := f.repairEnd(); err != nil {
			return 0, fmt.Errorf("repair the last line: %w", err)
		}
	}
	n, err := f.file.Write(lines)
	f.endsWhole = err == nil
	return n, err
}

// Sync returns once the lines are on disk.
func (f *File) Sync() error { return f.file.Sync() }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// repairEnd ends a last line that lacks only its newline. It removes a torn one, at which jq and its like would stop.
func (f *File) repairEnd() error {
	size, err := f.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	last, err := f.afterLastNewline(size)
	switch {
	case err != nil || len(last) == 0:
		return err
	case json.Valid(last):
		_, err := f.file.WriteString("\n")
		return err
	default:
		return f.file.Truncate(size - int64(len(last)))
	}
}

func (f *File) afterLastNewline(size int64) ([]byte, error) {
	for length := int64(readBackBytes); ; length *= 2 {
		end := make([]byte, min(length, size))
		if _, err := f.file.ReadAt(end, size-int64(len(end))); err != nil {
			return nil, err
		}
		if i := bytes.LastIndexByte(end, '\n'); i >= 0 || length >= size {
			return end[i+1:], nil
		}
	}
}
