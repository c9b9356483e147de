package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// The limits of a report. Chute ignores a larger one, and cuts or drops a larger part.
const (
	MaxReportSize  = 4 << 20
	MaxResultSize  = 4 << 10
	MaxLogTailSize = 8 << 10
	// MaxLogSize is how much of one job's output is kept.
	MaxLogSize = 1 << 20
)

// PackReports is the folder of the work bucket whose new objects wake Chute.
const PackReports = "reports/packs/"

// ReportsFolder holds a pack's reports.
func ReportsFolder(pack string) string { return PackReports + pack + "/" }

// ReportName names a pack's report. The agent writes number 0, with no endings, before it first reads
// the cancels. So a cancel that is written while number 0 is absent is sure to keep its job from starting.
func ReportName(pack string, number int) string {
	return fmt.Sprintf("%s%06d.json", ReportsFolder(pack), number)
}

// LogName names the object that has the output of the jobs in a report. It is written before the report.
func LogName(pack string, number int) string {
	return fmt.Sprintf("reports/logs/%s/%06d.log", pack, number)
}

// PackOf returns the pack whose folder holds an object, and reports whether one does.
func PackOf(object string) (string, bool) {
	rest, isReport := strings.CutPrefix(object, PackReports)
	pack, _, inFolder := strings.Cut(rest, "/")
	return pack, isReport && inFolder
}

// Report tells of some of a pack's jobs that have ended.
type Report struct {
	Pack    string   `json:"pack"`
	Number  int      `json:"number"`
	Endings []Ending `json:"endings,omitempty"`
}

// Reason is why a job ended. The values are those of api.Reason.
type Reason string

// The reasons that an agent can give.
const (
	// Completed means that the command exited with 0, and that every output is in its bucket.
	Completed     Reason = "Completed"
	ExitCode      Reason = "ExitCode"
	OutOfMemory   Reason = "OutOfMemory"
	DiskFull      Reason = "DiskFull"
	Timeout       Reason = "Timeout"
	InputMissing  Reason = "InputMissing"
	OutputMissing Reason = "OutputMissing"
	Cancelled     Reason = "Cancelled"
	// Infrastructure means that Cloud Storage or the machine failed the job, which may pass.
	Infrastructure Reason = "Infrastructure"
)

// Ending is how one job ended.
type Ending struct {
	Job     string `json:"job"`
	Attempt int    `json:"attempt"`
	Reason  Reason `json:"reason"`
	// Message is for a reason that does not speak for itself, such as which file is missing.
	Message string `json:"message,omitempty"`
	// ExitCode is set if the command ended by itself. It is 128+n after signal n.
	ExitCode *int `json:"exitCode,omitempty"`
	// StartedAt is zero for a job that was cancelled before its start.
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt"`
	Usage      Usage     `json:"usage,omitzero"`
	// Result is the content of the RESULT output.
	Result   json.RawMessage `json:"result,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	// LogTail is the last 100 lines of a job that failed.
	LogTail string `json:"logTail,omitempty"`
	// LogOffset and LogLength say where the job's output is in the report's log.
	LogOffset int64 `json:"logOffset,omitempty"`
	LogLength int64 `json:"logLength,omitempty"`
}

// Usage is what a command and its children used.
type Usage struct {
	PeakMemory int64   `json:"peakMemoryBytes"`
	CPUSeconds float64 `json:"cpuSeconds"`
}
