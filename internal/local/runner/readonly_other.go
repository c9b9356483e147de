//go:build !linux

package runner

// boundByPermissions cannot bind root here. Other users are bound anyway.
func boundByPermissions(run func()) { run() }
