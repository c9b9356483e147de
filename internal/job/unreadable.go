package job

// UnreadableError means that a stored record is damaged, or of a later format.
// Whatever reads many records skips it, so that it blocks no other job.
type UnreadableError struct {
	ID string
	// Err names the job and the cause.
	Err error
}

func (e *UnreadableError) Error() string { return e.Err.Error() }

func (e *UnreadableError) Unwrap() error { return e.Err }

// LacksTarget reports whether the job holds or awaits capacity on a target that its
// spec does not describe. Only damage leaves a record so, and its claim is then unknown.
func (r *Record) LacksTarget() bool {
	placement := r.Next
	switch {
	case r.Stage() != "", r.InPack() != "":
		placement = r.Current().Placement
	case !r.InLine() && !r.AwaitsPack():
		return false
	}
	return r.Spec == nil || r.Spec.targetIndex(placement.Target) < 0
}
