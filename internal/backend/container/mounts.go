package container

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// mountRoot is the only place where Container-Optimized OS allows mounts.
const mountRoot = "/mnt/disks/"

// Mount shows a folder of a bucket to the container.
type Mount struct {
	// Name is a DNS label, unique within the container.
	Name     string
	Folder   job.Location
	ReadOnly bool
}

// Path is where the container finds the folder.
func (m Mount) Path() string { return mountRoot + m.Name }

// Dir is the folder within its bucket, without a final slash; empty for the root.
func (m Mount) Dir() string { return strings.TrimSuffix(m.Folder.Name, "/") }

// Options returns the mount's options for gcsfuse, without their dashes. The image's user can be anyone.
func (m Mount) Options() []string { return []string{"implicit-dirs", "file-mode=777", "dir-mode=777"} }

// pathOf is where the container finds a location inside the mount.
func (m Mount) pathOf(at job.Location) string {
	return strings.TrimSuffix(m.Path()+"/"+at.Name[len(m.Folder.Name):], "/")
}

func (c *Container) mountFiles(spec *job.Spec) {
	if payload := spec.Payload; payload != nil {
		c.Env["CHUTE_PAYLOAD"], c.Env["CHUTE_PAYLOAD_URI"] = c.readable(*payload).pathOf(*payload), payload.String()
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Inputs)) {
		c.Env[name] = c.readable(spec.Inputs[name]).pathOf(spec.Inputs[name])
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Outputs)) {
		c.Env[name] = c.writable(spec.Outputs[name].Folder()).pathOf(spec.Outputs[name])
	}
}

// readable mounts an input's whole bucket, so that its name appears only in a variable.
func (c *Container) readable(at job.Location) Mount {
	return c.mount(job.Location{Bucket: at.Bucket}, true)
}

// writable mounts the folder itself, since a mount's root exists even while it is empty.
func (c *Container) writable(folder job.Location) Mount { return c.mount(folder, false) }

type mountKey struct {
	folder   job.Location
	readOnly bool
}

func (c *Container) mount(folder job.Location, readOnly bool) Mount {
	key := mountKey{folder, readOnly}
	if m, ok := c.mounted[key]; ok {
		return m
	}
	kind := "out"
	if readOnly {
		kind = "in"
	}
	m := Mount{Name: fmt.Sprintf("chute-%s-%d", kind, len(c.Mounts)), Folder: folder, ReadOnly: readOnly}
	c.Mounts = append(c.Mounts, m)
	c.mounted[key] = m
	return m
}
