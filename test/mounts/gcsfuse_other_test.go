//go:build !linux

package mounts

import "testing"

func TestJobsOnGcsfuse(t *testing.T) { t.Skip("needs Linux, for gcsfuse and namespaces") }
