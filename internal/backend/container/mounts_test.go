package container_test

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

func writingTo(name string, platform container.Platform, program job.Program) container.Container {
	return container.For(job.Run{Spec: &job.Spec{
		Roles:   []job.Role{{Replicas: 1, Program: program}},
		Outputs: map[string]api.Location{"OUT": {Bucket: "b", Name: name}},
	}}, 0, platform)
}

func TestOnlyPlainNamesAreMounted(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"a:b": "", "run-1/day=2/.x_y/a b": "run-1/day=2/.x_y",
		"a/b:c/d/": "a", "a/b c/": "a", "a/b,ro/": "a", "a/'/": "a", `a/"/`: "a", "a/é/": "a", "a/$x/": "a", "-o/a/": "",
	} {
		for _, platform := range []container.Platform{{}, {HasSubPaths: true}} {
			expect.Equal(t, "the mount for "+name, writingTo(name, platform, job.Program{}).Mounts[0].Dir(), want)
		}
	}
}

func TestAnOddFolderNeedsNoShellOnGKE(t *testing.T) {
	t.Parallel()
	c := writingTo("a/b c/d/f", container.Platform{HasSubPaths: true}, job.Program{Command: []string{"/app"}})
	expect.Equal(t, "command", c.Command, []string{"/app"})
	expect.Equal(t, "subPath", c.Mounts[0].SubPath, "b c/d")
	expect.Equal(t, "OUT", c.Env["OUT"], c.Mounts[0].Path()+"/f")
}

func TestOnBatchOnlyAnOddFolderChangesACommand(t *testing.T) {
	t.Parallel()
	onBatch := container.Platform{}
	plain := writingTo("a/b/f g", onBatch, job.Program{Command: []string{"/app"}})
	expect.Equal(t, "the command with a plain folder", plain.Command, []string{"/app"})
	own := writingTo("a/b c/f", onBatch, job.Program{})
	expect.Equal(t, "what replaces the image's own command", own.Command, nil)
	expect.Equal(t, "OUT", own.Env["OUT"], own.Mounts[0].Path()+"/b c/f")
}
