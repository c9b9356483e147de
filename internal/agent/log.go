package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

const (
	logHeadSize = protocol.MaxLogSize / 2
	logRingSize = protocol.MaxLogSize - logHeadSize
	tailLines   = 100
)

// jobLog keeps the start and the end of a job's output. It is in memory, so a full disk loses none of it.
type jobLog struct {
	head []byte
	// ring has the latest of what came after the head. Byte n of that is at n % logRingSize.
	ring      []byte
	afterHead int64
}

func (l *jobLog) Write(p []byte) (int, error) {
	n := min(len(p), logHeadSize-len(l.head))
	l.head = append(l.head, p[:n]...)
	for rest := p[n:]; len(rest) > 0; rest = rest[n:] {
		if l.ring == nil {
			l.ring = make([]byte, logRingSize)
		}
		n = copy(l.ring[l.afterHead%logRingSize:], rest)
		l.afterHead += int64(n)
	}
	return len(p), nil
}

// bytes returns at most MaxLogSize, and says where it has left something out.
func (l *jobLog) bytes() []byte {
	if l.afterHead <= logRingSize {
		return append(l.head, l.ring[:l.afterHead]...)
	}
	oldest := l.afterHead % logRingSize
	notice := fmt.Appendf(nil, "\nchute-agent: the log is cut here, since the job wrote %d bytes\n", logHeadSize+l.afterHead)
	return slices.Concat(l.head[:logHeadSize-len(notice)], notice, l.ring[oldest:], l.ring[:oldest])
}

// lastLines returns the end of a log as text that fits a report.
func lastLines(log []byte) string {
	log = bytes.TrimSuffix(log, []byte("\n"))
	lines := bytes.Split(log[max(0, len(log)-protocol.MaxLogTailSize):], []byte("\n"))
	return strings.ToValidUTF8(string(bytes.Join(lines[max(0, len(lines)-tailLines):], []byte("\n"))), "?")
}
