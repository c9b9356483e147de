package job

// The settings that drivers have registered, for the test of the stored fields.
var (
	TargetKinds  = targetKinds
	MachineKinds = machineKinds
)
