package job

import "strings"

// EncodeWithin writes a record as JSON of at most size bytes, so that it can always be stored.
// The bounds on its text count bytes before escaping, which can make text six times as long.
// So the record of a large request may have to give up the ends of what only explains it.
func EncodeWithin(record Record, size int) string {
	encoded := Encode(record)
	for keep := maxDetailSize / 2; len(encoded) > size && keep >= shortestDetail; keep /= 2 {
		encoded = Encode(record.withDetailsCut(keep))
	}
	return encoded
}

const shortestDetail = 16

// withDetailsCut keeps so many bytes of each message, and the same share of the log.
func (r *Record) withDetailsCut(keep int) Record {
	cut := r.clone()
	for i := range cut.History {
		cut.History[i].Message = clip(cut.History[i].Message, keep)
	}
	for i := range cut.Attempts {
		cut.Attempts[i].Message = clip(cut.Attempts[i].Message, keep)
	}
	for i := range cut.Warnings {
		cut.Warnings[i] = clip(cut.Warnings[i], keep)
	}
	logSize := maxLogTailSize * keep / maxDetailSize
	cut.LogTail = strings.ToValidUTF8(cut.LogTail[max(0, len(cut.LogTail)-logSize):], "")
	return cut
}

// MaxCommitBytes keeps a commit well below Firestore's 10 MiB, though records grow when they are changed.
const MaxCommitBytes = 3 << 20

// FitCommit returns how many of the first records go into one commit of at most limit records.
func FitCommit(records []Record, limit int) int {
	records = records[:min(len(records), limit)]
	bytes := 0
	for i := range records {
		bytes += len(Encode(records[i]))
		if bytes > MaxCommitBytes && i > 0 {
			return i
		}
	}
	return len(records)
}
