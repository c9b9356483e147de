package process

// maxrssUnit is the size in bytes of the unit of Rusage.Maxrss.
const maxrssUnit = 1

// adoptOrphans does nothing, since macOS has no way to. A process that leaves its group is not found.
func adoptOrphans() {}
