package locallogging

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// leadingTerm matches a comparison and what joins it to the next. In Cloud
// Logging's language, a space alone also means AND.
var leadingTerm = regexp.MustCompile(
	`^(logName|labels\.job_uid|labels\.task_id|timestamp)\s*(<=|>=|<|>|=~|=)\s*` +
		`("(?:[^"\\]|\\.)*"|[\w.-]+)(?:\s+AND\s+\b|\s+|$)`)

var operators = map[string][]string{
	"logName": {"="}, "labels.job_uid": {"="}, "labels.task_id": {"=", "=~"}, "timestamp": {"<=", ">=", "<", ">", "="},
}

// A filter selects the entries that match all of its terms.
type filter []term

type term struct {
	field, operator, value string
	time                   time.Time      // value, when field is timestamp
	pattern                *regexp.Regexp // value, when operator is =~
}

func parseFilter(text string) (filter, error) {
	var f filter
	for rest := strings.TrimSpace(text); rest != ""; {
		match := leadingTerm.FindStringSubmatch(rest)
		if match == nil || !slices.Contains(operators[match[1]], match[2]) {
			return nil, status.Errorf(codes.Unimplemented, "local logging filters only by logName=, labels.job_uid=, "+
				"labels.task_id= or =~, and timestamp comparisons, joined by AND; it cannot read %q", rest)
		}
		t, err := parseTerm(match[1], match[2], match[3])
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "filter: bad value %s for %s: %v", match[3], match[1], err)
		}
		f, rest = append(f, t), rest[len(match[0]):]
	}
	return f, nil
}

func parseTerm(field, operator, value string) (term, error) {
	t := term{field: field, operator: operator, value: value}
	var err error
	if strings.HasPrefix(value, `"`) {
		if t.value, err = strconv.Unquote(value); err != nil {
			return t, err
		}
	}
	if operator == "=~" {
		t.pattern, err = regexp.Compile(t.value)
	}
	if field == "timestamp" {
		layout := time.RFC3339
		if len(t.value) == len(time.DateOnly) {
			layout = time.DateOnly
		}
		t.time, err = time.Parse(layout, t.value)
	}
	return t, err
}

// jobUID returns the job to which the filter is confined, or "".
func (f filter) jobUID() string {
	for _, t := range f {
		if t.field == "labels.job_uid" {
			return t.value
		}
	}
	return ""
}

func (f filter) matches(entry *loggingpb.LogEntry) bool {
	for _, t := range f {
		if !t.matches(entry) {
			return false
		}
	}
	return true
}

func (t term) matches(entry *loggingpb.LogEntry) bool {
	switch t.field {
	case "logName":
		return entry.GetLogName() == t.value
	case "timestamp":
		relation := [...]string{"<", "=", ">"}[entry.GetTimestamp().AsTime().Compare(t.time)+1]
		return strings.Contains(t.operator, relation)
	default:
		label := entry.GetLabels()[strings.TrimPrefix(t.field, "labels.")]
		if t.pattern != nil {
			return t.pattern.MatchString(label)
		}
		return label == t.value
	}
}
