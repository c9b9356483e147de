package staging

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func project(t *testing.T, files map[string]string) string {
	folder := filepath.Join(t.TempDir(), "project")
	for name, content := range files {
		path := filepath.Join(folder, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	}
	return folder
}

func TestALocalFolderRunsOverAGridAndItsRetryHasTheSameCode(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	folder := project(t, map[string]string{
		"code/run":       "#!/bin/sh\necho \"$X $A $B\" $(ls -A) >\"$OUT/$CHUTE_TASK_INDEX\"\n",
		"code/.git/HEAD": "",
		"a.job.yaml":     "image: a\nworkdir: ./code\ncommand: [./run]\nenv: {X: file}\noutputs: {OUT: 'gs://chute-results/{{job.id}}/'}",
	})
	submit := []string{
		"submit",
		folder + "/a.job.yaml",
		"-e",
		"X=flag",
		"-l",
		"team=ml",
		"--grid",
		"A=.10,no",
		"--grid",
		"B=$(b)",
	}
	c.Run("plan", folder+"/a.job.yaml", "--grid", "A=1,2")
	c.Try(1, append(submit, harness.WriteFile(t, "bad.job.yaml", "imag: a"))...)
	expect.Equal(t, "snapshots after a plan and a refusal", names(t, c, dev.Work, "code/"), nil)

	first := succeed(c, c.Run(submit...))
	expect.Equal(t, "labels", first.Labels, map[string]string{"team": "ml"})
	succeed(c, c.Run("run", "-d", "--image", "a", "--workdir", folder+"/code", "--", "test", "-x", "run"))
	expect.Equal(t, "snapshots of unchanged code", len(names(t, c, dev.Work, "code/")), 1)

	expect.NoError(t, os.RemoveAll(folder+"/code"))
	again := succeed(c, c.Run("retry", first.ID))
	for _, id := range []string{first.ID, again.ID} {
		expect.Equal(t, "task 0", c.Read("gs://chute-results/"+id+"/0"), "flag .10 $(b) run\n")
		expect.Equal(t, "task 1", c.Read("gs://chute-results/"+id+"/1"), "flag no $(b) run\n")
	}
	harness.Contains(t, c.Try(1, submit...).Stderr, folder+"/code: there is no such folder")
}

func TestALargeGridWithCopyGetsATable(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	values := "last"
	for i := range 99 {
		values = fmt.Sprint(i, ",", values)
	}
	file := harness.WriteFile(t, "a.job.yaml", copying("true")+absentJob)
	record, err := c.Get(t.Context(), c.Run("submit", file, "--grid", "A="+values, "--grid", "B="+values))
	expect.NoError(t, err)
	expect.Equal(t, "tasks", record.Tasks.Count, 10_000)
	harness.Contains(t, c.Read(record.Spec.Array.Table.URI.String()), `{"env":{"A":"last","B":"last"}}`)
}

func TestADroppedPipelineGetsItsStepsFolders(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	folder := project(t, map[string]string{
		"a/in-a": "", "b/in-b": "",
		"p.job.yaml": "image: a\nworkdir: a\nsteps: {a: {script: ls in-a}, b: {workdir: b, script: ls in-b}}",
	})
	succeed(c, c.Run("drop", folder+"/p.job.yaml", "gs://chute-inbox/p/"))
}

func TestDropLeavesOutGitAndSendsMarkersLast(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `rules: [{name: r, match: "*/READY", job: {image: a, script: "true"}}]`)
	c.AwaitConfig()
	folder := project(t, map[string]string{
		".git/HEAD": "", ".gitignore": "z/\n", ".chuteignore": ".*ignore\n.env\n", ".env": "",
		"READY": "", "a/_DONE": "", "z/data": "",
	})
	out := c.Try(0, "drop", folder, "gs://chute-inbox/")
	harness.Contains(t, out.Stderr, "left out .chuteignore, .env, .git/, .gitignore\n", "Git ignores z/, which")
	var order []string
	for _, word := range strings.Fields(out.Stderr) {
		if name, found := strings.CutPrefix(word, "gs://chute-inbox/project/"); found {
			order = append(order, name)
		}
	}
	expect.Equal(t, "uploads", order, []string{"z/data", "a/_DONE", "READY"})
}

func TestDropUploadsNothingOfAFolderThatItCannotSendWhole(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for kind, create := range map[string]func(path string) error{
		"a link to a folder": func(path string) error { return os.Symlink(".", path) },
		"a broken link":      func(path string) error { return os.Symlink("nowhere", path) },
		"a pipe":             func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		folder := project(t, map[string]string{"data": "", "_SUCCESS": ""})
		expect.NoError(t, create(filepath.Join(folder, "odd")))
		harness.Contains(t, c.Try(1, "drop", folder, "gs://chute-inbox/").Stderr, "odd is neither a file nor a link to one")
		expect.Equal(t, "the uploads beside "+kind, names(t, c, "chute-inbox", ""), nil)
	}
}

func TestRunWaitsForAnotherJobAndPrintsItsEndAsJSON(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	first := c.Run("run", "-d", "--image", "a", "--", "true")
	out := c.Try(1, "run", "--image", "a", "--priority", "7", "--after", first[:10], "-o", "json", "--", "false")
	printed := harness.Decode[[]api.Job](t, out.Stdout)[0]
	expect.Equal(t, "state", printed.State, api.Failed)
	record := c.AwaitEnd(printed.ID, api.Failed, api.ReasonExitCode)
	harness.Contains(t, string(record.Request), `"priority":7`, `"after":["`+first+`"]`)
}

func TestAFolderWithoutItsSlashIsExplained(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	const code, advice = `mkdir -p "$OUT"; echo a >"$OUT/a"`, "end it with / for a folder"
	c.Upload("gs://chute-inbox/in/a", "")
	mounted := c.Submit(script(code) + "outputs: {OUT: gs://chute-results/mounted}")
	copied := c.Submit(copying(code) + "outputs: {OUT: gs://chute-results/copied}")
	input := c.Submit(script("true") + "inputs: {IN: gs://chute-inbox/in}")
	for _, id := range []string{mounted, copied} {
		record := c.AwaitEnd(id, api.Failed, api.ReasonOutputMissing)
		harness.Contains(t, record.Message, advice)
		harness.Contains(t, strings.Join(record.Warnings, "\n"), "OUT: the script uses it as a folder")
	}
	harness.Contains(t, c.AwaitEnd(input, api.Failed, api.ReasonInputMissing).Message, advice)
}
