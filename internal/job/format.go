package job

import "slices"

// LatestFormat is the newest stored format that this version reads. It refuses a
// later one, since writing that back would drop the fields that it does not know.
const LatestFormat = 2

// Format returns the lowest stored format that can hold the record. So a revision that is
// still serving during a deployment can read every job that uses nothing new.
// A field that only informs, and may be dropped, does not count.
func (r *Record) Format() int {
	format := 1
	if r.Suspicions > 0 || len(r.PackLogs) > 0 || r.Outbox.Members || len(r.EarlyCancelQueues) > 0 || r.hasPipelineFields() {
		format = 2
	}
	if r.HeldBy != "" || len(r.ForRules) > 0 || r.Source.Schedule != "" {
		format = 2
	}
	if r.Spec == nil {
		return format
	}
	format = max(format, r.Spec.ownFormat())
	for _, target := range r.Spec.Targets {
		format = max(format, target.format())
	}
	return format
}

func (r *Record) hasPipelineFields() bool {
	return r.Pipeline+r.Step+r.Item != "" || r.Gather != nil || len(r.Steps) > 0 || len(r.Failures) > 0 || r.Expanded > 0
}

// ownFormat leaves out what the drivers store.
func (s *Spec) ownFormat() int {
	restartsAlone := slices.ContainsFunc(s.Roles, func(role Role) bool { return role.RestartAlone })
	usesAgent := s.Agent != nil || s.Packing != nil || s.Pack != nil || len(s.Wildcards) > 0 || s.Array.needsAgent()
	ofPipeline := s.Pipeline != nil || s.Items != nil
	if s.ReuseOutputs || len(s.Retry.MemoryExitCodes) > 0 || restartsAlone || usesAgent || ofPipeline || s.needsFormat2ToMount() {
		return 2
	}
	return 1
}

func (t Target) format() int {
	if t.Settings == nil {
		return 1
	}
	format := t.Settings.Format()
	for _, shape := range t.Shapes {
		for _, machine := range shape.Machines {
			if machine.Settings != nil {
				format = max(format, machine.Settings.Format())
			}
		}
	}
	return format
}
