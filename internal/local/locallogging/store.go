package locallogging

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/genproto/googleapis/api/monitoredres"
	logtype "google.golang.org/genproto/googleapis/logging/type"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A job has two files. When the current one is full it replaces the previous
// one, so that the end of the output, which explains a failure, is always kept.
const (
	maxFileBytes   = 8 << 20
	currentSuffix  = ".log"
	previousSuffix = ".old"
)

// A log says where it was cut.
const (
	cutNotice  = "[earlier lines were cut: locally a job keeps its newest 8 to 16 MiB]"
	lostNotice = "[lines were lost here: the log could not be written to the disk]"
	// onceOldest marks the cutNotice that opens each file but a job's first.
	// It is served only once the file before has gone.
	onceOldest = "!"
)

// maxBacklogBytes bounds what a job's log holds in memory while the disk is full.
const maxBacklogBytes = 1 << 20

// A backlog is what has yet to be appended to a job's current file.
type backlog struct {
	data       []byte
	overflowed bool
}

// A store keeps each entry as a line of "NANOSECONDS JSON". No two entries
// share a time, so the time also serves as insert id and page cursor.
type store struct {
	dir string

	mu        sync.Mutex
	lastNanos int64
	unwritten map[string]*backlog // by job UID
}

// A line is what a task printed, and where.
type line struct {
	Stream Stream `json:"stream"`
	Text   string `json:"text"`
}

// A record is a stored line, decoded only if a query reaches it.
type record struct {
	nanos int64
	json  []byte
}

func (s *store) path(jobUID, suffix string) string {
	return filepath.Join(s.dir, url.PathEscape(jobUID)+suffix)
}

// append logs the lines. What the disk has no room for waits in memory.
func (s *store) append(stream Stream, texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.flush() // What it cannot write stays in the backlog.
	waiting := s.unwritten[stream.JobUID]
	if waiting == nil {
		waiting = &backlog{data: s.rotateIfFull(stream)}
		s.unwritten[stream.JobUID] = waiting
	}
	switch {
	case len(waiting.data) < maxBacklogBytes:
		for _, text := range texts {
			waiting.data = append(waiting.data, s.encode("", stream, text)...)
		}
	case !waiting.overflowed:
		waiting.overflowed = true
		waiting.data = append(waiting.data, s.encode("", stream, lostNotice)...)
	}
	_ = s.flush()
}

func (s *store) encode(prefix string, stream Stream, text string) []byte {
	// Marshal cannot fail on a line. It replaces bytes that are not UTF-8, which protobuf would refuse.
	encoded, _ := json.Marshal(line{Stream: stream, Text: text})
	s.lastNanos = max(s.lastNanos+1, time.Now().UnixNano())
	// The newline comes first, to end a record that a crash left unfinished.
	return fmt.Appendf(nil, "\n%s%d %s", prefix, s.lastNanos, encoded)
}

// rotateIfFull returns what the job's new file must start with, if it has begun one.
func (s *store) rotateIfFull(stream Stream) []byte {
	current := s.path(stream.JobUID, currentSuffix)
	if info, err := os.Stat(current); err != nil || info.Size() < maxFileBytes {
		return nil
	}
	if os.Rename(current, s.path(stream.JobUID, previousSuffix)) != nil {
		return nil // The next lines try again.
	}
	return s.encode(onceOldest, stream, cutNotice)
}

// flush writes as much of each backlog as the disk takes, and returns the last error. The caller holds s.mu.
func (s *store) flush() (last error) {
	for jobUID, waiting := range s.unwritten {
		n, err := appendToFile(s.path(jobUID, currentSuffix), waiting.data)
		waiting.data = waiting.data[n:]
		if err != nil {
			last = err
			continue
		}
		delete(s.unwritten, jobUID)
	}
	return last
}

func appendToFile(path string, data []byte) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(data)
	closeErr := file.Close()
	return n, errors.Join(err, closeErr)
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.flush(); err != nil {
		return fmt.Errorf("the last lines of %d logs are lost: %w", len(s.unwritten), err)
	}
	return nil
}

// read returns a job's records, or every job's if jobUID is "", oldest first.
func (s *store) read(jobUID string) ([]record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := s.files(jobUID)
	if err != nil {
		return nil, err
	}
	var records []record
	for path, data := range files {
		for text := range bytes.Lines(data) {
			if strings.HasSuffix(path, previousSuffix) {
				text = bytes.TrimPrefix(text, []byte(onceOldest))
			}
			stamp, encoded, _ := bytes.Cut(text, []byte(" "))
			if nanos, err := strconv.ParseInt(string(stamp), 10, 64); err == nil {
				records = append(records, record{nanos: nanos, json: encoded})
			}
		}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.nanos, b.nanos) })
	return records, nil
}

// files returns, by path, what a job's files or every job's will hold once the backlogs are written.
func (s *store) files(jobUID string) (map[string][]byte, error) {
	paths := []string{s.path(jobUID, previousSuffix), s.path(jobUID, currentSuffix)}
	if jobUID == "" {
		entries, err := os.ReadDir(s.dir)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, entry := range entries {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	files := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		files[path] = data
	}
	for uid, waiting := range s.unwritten {
		if jobUID == "" || uid == jobUID {
			path := s.path(uid, currentSuffix)
			files[path] = append(files[path], waiting.data...)
		}
	}
	return files, nil
}

// entry returns the record as Batch logs it, or false if a crash cut it short.
func (r record) entry() (*loggingpb.LogEntry, bool) {
	var l line
	if err := json.Unmarshal(r.json, &l); err != nil {
		return nil, false
	}
	s := l.Stream
	severity := logtype.LogSeverity_INFO
	if s.Stderr {
		severity = logtype.LogSeverity_ERROR
	}
	stamp := timestamppb.New(time.Unix(0, r.nanos))
	entry := &loggingpb.LogEntry{
		LogName: "projects/" + s.Project + "/logs/batch_task_logs",
		Resource: &monitoredres.MonitoredResource{
			Type:   "batch.googleapis.com/Job",
			Labels: map[string]string{"resource_container": s.Project, "location": s.Location, "job_id": s.JobUID},
		},
		Labels: map[string]string{
			"job_uid":         s.JobUID,
			"task_id":         fmt.Sprintf("%s-group0-%d", s.JobUID, s.TaskIndex),
			"task_group_name": fmt.Sprintf("projects/%s/locations/%s/jobs/%s/taskGroups/group0", s.Project, s.Location, s.JobID),
		},
		Severity:         severity,
		InsertId:         strconv.FormatInt(r.nanos, 36),
		Timestamp:        stamp,
		ReceiveTimestamp: stamp,
	}
	setPayload(entry, l.Text)
	return entry, true
}

// setPayload keeps a JSON object only as its fields, of which a severity becomes the entry's.
func setPayload(entry *loggingpb.LogEntry, text string) {
	fields := new(structpb.Struct)
	if !strings.HasPrefix(text, "{") || fields.UnmarshalJSON([]byte(text)) != nil {
		entry.Payload = &loggingpb.LogEntry_TextPayload{TextPayload: text}
		return
	}
	if severity, ok := logtype.LogSeverity_value[fields.GetFields()["severity"].GetStringValue()]; ok {
		entry.Severity = logtype.LogSeverity(severity)
		delete(fields.GetFields(), "severity")
	}
	entry.Payload = &loggingpb.LogEntry_JsonPayload{JsonPayload: fields}
}
