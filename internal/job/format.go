package job

// LatestFormat is the newest stored format that this version reads. It refuses a
// later one, since writing that back would drop the fields that it does not know.
const LatestFormat = 2

// Format returns the lowest stored format that can hold the record. So a revision that is
// still serving during a deployment can read every job that uses nothing new.
// A field that only informs, and may be dropped, does not count.
func (r *Record) Format() int {
	if r.Spec != nil && r.Spec.needsFormat2() {
		return 2
	}
	return 1
}

func (s *Spec) needsFormat2() bool {
	return s.ReuseOutputs || len(s.Retry.MemoryExitCodes) > 0 || s.needsFormat2ToMount() ||
		s.needsFormat2OnBatch() || s.needsFormat2OnGKE()
}
