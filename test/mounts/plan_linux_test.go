package mounts

import (
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
	"github.com/chutejobs/chute/test/expect"
)

// A plan is what a backend is asked to do for a job's first task.
type plan struct {
	command []string
	env     map[string]string
	mounts  []plannedMount
}

type plannedMount struct {
	bucket, path, subPath string
	// flags are gcsfuse's.
	flags []string
}

var backends = []struct {
	name, target string
	plan         func(job.Run) plan
}{
	{"Batch", "{name: t, batch: {region: us-central1}}", planOnBatch},
	{"GKE", "{name: t, gke: {cluster: projects/acme-jobs/locations/us-central1/clusters/c}}", planOnGKE},
}

func firstRun(t *testing.T, target, text string) job.Run {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(billing+"targets: ["+target+"]"))
	expect.NoError(t, err)
	req, err := request.Parse("test.job.yaml", []byte(text))
	expect.NoError(t, err)
	spec, err := resolve.Resolve(req, cfg, job.Origin{})
	expect.NoError(t, err)
	return job.Run{
		JobID: "job", Spec: &spec, Attempt: api.Attempt{Number: 1, BackendName: "job-1"}, Target: spec.Targets[0],
		Machines: spec.Machines(api.Placement{Target: "t"}), Indexes: api.IndexesOf([]int{0}),
	}
}

// planOnBatch splits the options at spaces, as the command line on Batch's machine does.
func planOnBatch(run job.Run) plan {
	task := batch.Build(run, gcp.Settings{Project: "acme-jobs", Installation: "chute"}).GetTaskGroups()[0].GetTaskSpec()
	main := task.GetRunnables()[0].GetContainer()
	p := plan{command: append([]string{main.GetEntrypoint()}, main.GetCommands()...)}
	p.env = task.GetEnvironment().GetVariables()
	p.env["BATCH_TASK_INDEX"] = "0"
	for _, volume := range task.GetVolumes() {
		options := strings.Join(volume.GetMountOptions(), " ")
		bucket, folder, hasFolder := strings.Cut(volume.GetGcs().GetRemotePath(), "/")
		if hasFolder {
			options += " --only-dir " + folder
		}
		p.mounts = append(p.mounts, plannedMount{bucket: bucket, path: volume.GetMountPath(), flags: strings.Fields(options)})
	}
	return p
}

// planOnGKE reads the options as the older versions of GKE's driver do, which lose one that has a colon.
func planOnGKE(run job.Run) plan {
	pod := gke.Build(run, "chute").Jobs[0].Spec.Template.Spec
	main := pod.Containers[0]
	unescape := strings.NewReplacer("$$", "$").Replace
	p := plan{env: map[string]string{"JOB_COMPLETION_INDEX": "0"}}
	for _, word := range slices.Concat(main.Command, main.Args) {
		p.command = append(p.command, unescape(word))
	}
	for _, variable := range main.Env {
		p.env[variable.Name] = unescape(variable.Value)
	}
	buckets := map[string]plannedMount{}
	for _, volume := range pod.Volumes {
		if volume.CSI == nil {
			continue
		}
		m := plannedMount{bucket: volume.CSI.VolumeAttributes["bucketName"], flags: []string{"-o", "allow_other"}}
		if *volume.CSI.ReadOnly {
			m.flags = append(m.flags, "-o", "ro")
		}
		for option := range strings.SplitSeq(volume.CSI.VolumeAttributes["mountOptions"], ",") {
			if !strings.Contains(option, ":") {
				m.flags = append(m.flags, "--"+option)
			}
		}
		buckets[volume.Name] = m
	}
	for _, mount := range main.VolumeMounts {
		if m, isBucket := buckets[mount.Name]; isBucket {
			m.path, m.subPath = mount.MountPath, mount.SubPath
			p.mounts = append(p.mounts, m)
		}
	}
	return p
}
