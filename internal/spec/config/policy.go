package config

import (
	"iter"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// Policy bounds what a request may ask for. A list that is left out allows anything, and an empty one nothing.
type Policy struct {
	// Globs of the images that may run, as requests spell them, such as "us-docker.pkg.dev/acme/**".
	Images []pattern.Glob `json:"images,omitzero"`
	// Globs of the buckets that inputs and outputs may be in, besides that of the job's own upload.
	Buckets []pattern.Glob `json:"buckets,omitzero"`
	// Globs of the secrets that may be used, by their names in this file.
	Secrets []pattern.Glob `json:"secrets,omitzero"`
	// Globs of what batch.machineType may lead to, such as "n2-*" or "template://tested". With max, the default is none.
	MachineTypes []pattern.Glob `json:"machineTypes,omitzero"`
	// The most that a job may ask for.
	Max *Ceiling `json:"max,omitempty"`
}

// Ceiling bounds a job. What is left out has no bound.
type Ceiling struct {
	// The CPUs of one task or replica.
	CPU api.CPU `json:"cpu,omitempty"`
	// The memory of one task or replica, also after a retry has multiplied it.
	Memory api.Bytes `json:"memory,omitempty"`
	// The size of any disk of one task or replica.
	Disk api.Bytes `json:"disk,omitempty"`
	// The GPUs or TPU chips of one task or replica, such as {l4: 2}. A type that is not listed is denied.
	Accelerators map[string]int64 `json:"accelerators,omitzero"`
	// The tasks or replicas that run at once. 0 denies every job.
	Containers *int `json:"containers,omitempty"`
	// The timeout. It is also the default, if it is below 24h.
	Timeout api.Duration `json:"timeout,omitempty"`
}

// Policies returns the installation's policy and then the queue's, by what messages call them. A job must obey both.
func (c *Config) Policies(queue string) iter.Seq2[string, Policy] {
	return func(yield func(string, Policy) bool) {
		if yield("the policy", c.Policy) {
			yield("the policy of the queue "+queue, c.Queues[queue].Policy)
		}
	}
}

func (p Policy) validate(at document.Position, errs *document.Errors) {
	checkAllowed(p.Images, at.Field("images"), errs)
	checkAllowed(p.Buckets, at.Field("buckets"), errs)
	checkAllowed(p.Secrets, at.Field("secrets"), errs)
	checkAllowed(p.MachineTypes, at.Field("machineTypes"), errs)
	for i, glob := range p.Buckets {
		if strings.Contains(glob.String(), "/") {
			errs.Add(at.Field("buckets").Index(i), "is matched against a bucket's name alone, without gs:// or a folder")
		}
	}
	if p.Max == nil {
		return
	}
	checkAccelerators(p.Max.Accelerators, at.Field("max").Field("accelerators"), errs)
	if p.Max.Containers != nil && *p.Max.Containers < 0 {
		errs.Add(at.Field("max").Field("containers"), "must not be negative")
	}
}

// checkAllowed refuses captures, since {alpine:3,busybox} would be one and would allow the image "3".
func checkAllowed(globs []pattern.Glob, at document.Position, errs *document.Errors) {
	for i, glob := range globs {
		if len(glob.Captures()) > 0 {
			errs.Add(at.Index(i),
				"has a colon after the first word in braces, which makes a capture; list the alternatives one by one")
		}
	}
}
