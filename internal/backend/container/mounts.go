package container

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// mountRoot is the only place where Container-Optimized OS allows mounts.
const mountRoot = "/mnt/disks/"

// renameLimit is the most objects in a folder that can be renamed. gcsfuse's default is none,
// except on the largest machines, where it is this.
const renameLimit = 200_000

// Mount shows a folder of a bucket to the container.
type Mount struct {
	// Name is a DNS label, unique within the container.
	Name string
	// Folder is what gcsfuse mounts. Its name is plain, since it becomes part of a command line.
	Folder api.Location
	// SubPath, unless empty, is the folder within Folder that the container sees. Only Kubernetes has that.
	SubPath  string
	ReadOnly bool
	// BillingProject pays for the calls to a requester-pays bucket; empty for other buckets.
	BillingProject string
}

// Path is where the container finds the folder.
func (m Mount) Path() string { return mountRoot + m.Name }

// Dir is the folder within its bucket, without a final slash; empty for the root.
func (m Mount) Dir() string { return strings.TrimSuffix(m.Folder.Name, "/") }

// Options returns the mount's options for gcsfuse, without their dashes. The image's user can be anyone.
func (m Mount) Options() []string {
	options := []string{"implicit-dirs", "file-mode=777", "dir-mode=777"}
	if !m.ReadOnly {
		options = append(options, "rename-dir-limit="+strconv.Itoa(renameLimit))
	}
	if m.BillingProject != "" {
		options = append(options, "billing-project="+m.BillingProject)
	}
	return options
}

// pathOf is where the container finds a location inside the mount.
func (m Mount) pathOf(at api.Location) string {
	within := at.Name[len(m.Folder.Name):]
	if m.SubPath != "" {
		within = strings.TrimPrefix(within, m.SubPath+"/")
	}
	return strings.TrimSuffix(m.Path()+"/"+within, "/")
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
func (c *Container) readable(at api.Location) Mount {
	return c.mount(Mount{Folder: api.Location{Bucket: at.Bucket}, ReadOnly: true})
}

// writable mounts the folder itself if its name is plain, since a mount's root exists even while it is empty.
// Otherwise it mounts the nearest plain folder above, and has the rest made.
func (c *Container) writable(folder api.Location) Mount {
	plain, rest := job.SplitPlain(folder)
	if rest == "" || c.platform.HasSubPaths {
		return c.mount(Mount{Folder: plain, SubPath: rest})
	}
	m := c.mount(Mount{Folder: plain})
	c.foldersToMake[m.pathOf(folder)] = true
	return m
}

// mount names a mount and adds it, unless the container has its like.
func (c *Container) mount(wanted Mount) Mount {
	if m, ok := c.mounted[wanted]; ok {
		return m
	}
	kind := "out"
	if wanted.ReadOnly {
		kind = "in"
	}
	m := wanted
	m.Name = fmt.Sprintf("chute-%s-%d", kind, len(c.Mounts))
	m.BillingProject = c.billingProjects[m.Folder.Bucket]
	c.Mounts = append(c.Mounts, m)
	c.mounted[wanted] = m
	return m
}

// MkdirPrefix starts the variables that name folders to make, whose content the task has not asked for.
const MkdirPrefix = "CHUTE_MKDIR_"

// makeFolders has a shell make the output folders that are not a mount's root.
// Nothing can run before an image's own command, so that one must make them itself.
func (c *Container) makeFolders() {
	if len(c.foldersToMake) == 0 || len(c.Command) == 0 {
		return
	}
	script := "mkdir -p"
	for i, folder := range slices.Sorted(maps.Keys(c.foldersToMake)) {
		variable := MkdirPrefix + strconv.Itoa(i)
		c.Env[variable] = folder
		script += ` "$` + variable + `"`
	}
	c.prepend(script + "\nexec \"$@\"")
}
