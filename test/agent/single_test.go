package agent

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/test/expect"
)

func script(id, text string) protocol.Job {
	return protocol.Job{ID: id, Attempt: 1, Command: []string{"sh", "-ec", text}}
}

func with(job protocol.Job, inputs, outputs map[string]protocol.File) protocol.Job {
	job.Inputs, job.Outputs = inputs, outputs
	return job
}

func single(job protocol.Job) protocol.Manifest { return protocol.Manifest{Jobs: []protocol.Job{job}} }

func (m *Machine) expectObject(name, want string) {
	m.tb.Helper()
	got, exists := m.Get(name)
	if !exists || got != want {
		m.tb.Errorf("%s has %q (exists: %t), want %q", name, got, exists, want)
	}
}

func (m *Machine) expectNoObject(name string) {
	m.tb.Helper()
	if _, exists := m.Get(name); exists {
		m.tb.Errorf("%s exists", name)
	}
}

// signs returns a folder, which jobs find in $SIGNS, for files by which they and the test wait for each other.
func (m *Machine) signs() string {
	folder := m.tb.TempDir()
	m.Env = append(m.Env, "SIGNS="+folder)
	return folder
}

func eventually(t *testing.T, what string, isSo func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !isSo(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func awaitFile(t *testing.T, folder, name string) {
	t.Helper()
	eventually(t, name, func() bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
}

func expectFailure(t *testing.T, exit Exit, cause string) {
	t.Helper()
	isOneLine := strings.HasPrefix(exit.Stderr, "chute-agent: ") && strings.Count(exit.Stderr, "\n") == 1
	if exit.Code != protocol.FailureCode || exit.Stdout != "" || !isOneLine || !strings.Contains(exit.Stderr, cause) {
		t.Errorf("got %+v, want the agent's own failure, with %q", exit, cause)
	}
}

func TestAJobsFilesAreCopiedInAndOut(t *testing.T) {
	t.Parallel()
	m := New(t)
	for _, name := range []string{"a.bam", "a.bam.bai", "dir/x", "dir/sub/y", "w/[1].fq", "w/2.fq", "w/3.txt", "w/d/4.fq"} {
		m.Put("in/"+name, name+" ")
	}
	job := with(script("j", `cat "$BAM" "$BAM.bai" "$DIR/x" "$DIR/sub/y" >"$OUT"
		echo "${READS##*/}"; LC_ALL=C ls "${READS%/*}"; echo warned >&2
		mkdir "$TREE/sub"; touch "$TREE/_SUCCESS" "$TREE/sub/_SUCCESS" "$TREE/z"; ln -s "$BAM" "$TREE/sub/link"
		cd "${INDEX%/*}"; touch 1.bai 2.txt`),
		Files("BAM", "in/a.bam", "BAI", "in/a.bam.bai", "DIR", "in/dir/"), Files("OUT", "out/all", "TREE", "tree/"))
	job.Inputs["READS"] = protocol.File{URI: URI("in/w/*.fq"), Wildcard: true}
	job.Outputs["INDEX"] = protocol.File{URI: URI("index/*.bai"), Wildcard: true}

	expect.Equal(t, "exit", m.Start(single(job)).Exit(), Exit{Stdout: "*.fq\n2.fq\n[1].fq\n", Stderr: "warned\n"})
	m.expectObject("out/all", "a.bam a.bam.bai dir/x dir/sub/y ")
	m.expectObject("tree/sub/link", "a.bam ")
	m.expectObject("index/1.bai", "")
	m.expectNoObject("index/2.txt")
	written := m.Written()
	expect.Equal(t, "the last objects", written[len(written)-2:], []string{"tree/sub/_SUCCESS", "tree/_SUCCESS"})
	left, err := os.ReadDir(m.Temp)
	expect.NoError(t, err)
	expect.Equal(t, "folders left", len(left), 0)
}

func TestAJobFileGoesLastAndALinkedFolderIsReported(t *testing.T) {
	t.Parallel()
	m := New(t)
	job := with(script("j", `cd "$OUT"; touch a.job.yaml _SUCCESS data; ln -s .. linked`), nil, Files("OUT", "next/"))
	warning := "chute-agent: only files and links to files are uploaded, which left out 1, such as " + URI("next/linked") + "\n"
	expect.Equal(t, "exit", m.Start(single(job)).Exit(), Exit{Stderr: warning})
	written := m.Written()
	expect.Equal(t, "the last objects", written[len(written)-3:], []string{"next/data", "next/_SUCCESS", "next/a.job.yaml"})
}

func TestAJobThatFailsLeavesNoOutputButItsUsage(t *testing.T) {
	t.Parallel()
	m := New(t)
	manifest := single(with(script("j", "exit 9"), nil, Files("OUT", "out")))
	manifest.UsageFolder = URI("usage/")
	expect.Equal(t, "exit", m.Start(manifest, "sh", "-c", `echo half >"$OUT"; exit 3`).Exit(), Exit{Code: 3})
	m.expectNoObject("out")
	content, _ := m.Get("usage/0.json")
	var usage protocol.Usage
	expect.NoError(t, json.Unmarshal([]byte(content), &usage))
	if usage.PeakMemory < 100<<10 || usage.PeakMemory > 64<<20 {
		t.Errorf("a shell's usage is %+v", usage)
	}
}

func TestTheAgentsOwnFailureIsOneLine(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.Put("in", "")
	replaced := map[string]protocol.File{"IN": {URI: URI("in"), Generation: 1}}
	for cause, job := range map[string]protocol.Job{
		"input IN: gs://files/absent does not exist":    with(script("j", "echo ran"), Files("IN", "absent"), nil),
		"input IN: gs://files/in has been replaced":     with(script("j", "echo ran"), replaced, nil),
		"input IN: there is nothing at gs://files/dir/": with(script("j", "echo ran"), Files("IN", "dir/"), nil),
		"output B: the command did not write":           with(script("j", `touch "$A"`), nil, Files("A", "a", "B", "b")),
		"output D: no object can be named":              with(script("j", "touch \"$D/x\ny\""), nil, Files("D", "d/")),
	} {
		expectFailure(t, m.Start(single(job)).Exit(), cause)
	}
	m.expectNoObject("a")
	expect.Equal(t, "exit", m.Start(single(script("j", "")), "no-such-program").Exit().Code, 127)
	m.Env = []string{protocol.DigestVariable + "=00"}
	expectFailure(t, m.Start(single(script("j", "echo ran"))).Exit(), "SHA-256")
}

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	m := New(t)
	signs := m.signs()
	run := m.Start(single(script("j", `trap 'echo saved; exit 7' TERM; touch "$SIGNS/up"; sleep 600 & wait`)))
	awaitFile(t, signs, "up")
	expect.NoError(t, run.Process.Signal(syscall.SIGTERM))
	expect.Equal(t, "exit", run.Exit(), Exit{Code: 7, Stdout: "saved\n"})
	expect.Equal(t, "exit", m.Start(single(script("j", "kill -9 $$"))).Exit(), Exit{Code: 137})
}

func TestATaskFindsItsRow(t *testing.T) {
	t.Parallel()
	m := New(t)
	var table strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&table, `{"env":{"ROW":"r%d"},"outputs":{"OUT":{"uri":"gs://files/out/%d"}}}`+"\n", i, i)
	}
	manifest := single(script("j", `echo "$CHUTE_TASK_INDEX $ROW $ALL" >"$OUT"`))
	manifest.Jobs[0].Env = map[string]string{"ALL": "all", "ROW": "default"}
	manifest.Table, manifest.Indexes, manifest.TaskVariable = m.Put("table", table.String()), "0-3,7,99998-100000", "TASK"
	for task, index := range map[string]string{"0": "0", "4": "7", "6": "99999"} {
		m.Env = []string{"TASK=" + task}
		expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{})
		m.expectObject("out/"+index, index+" r"+index+" all\n")
	}
	for task, cause := range map[string]string{"7": "no row for index 100000", "8": "no index for task 8", "": `TASK is ""`} {
		m.Env = []string{"TASK=" + task}
		expectFailure(t, m.Start(manifest).Exit(), cause)
	}
	m.Env = []string{"TASK=0"}
	m.Put("table", table.String()+"{}\n")
	expectFailure(t, m.Start(manifest).Exit(), "SHA-256")
}

// archive has a script in each regular file.
func archive(t *testing.T, headers ...tar.Header) string {
	t.Helper()
	const content = "#!/bin/sh\ntouch made; ls"
	var all strings.Builder
	compressed := gzip.NewWriter(&all)
	entries := tar.NewWriter(compressed)
	for _, header := range headers {
		if header.Linkname == "" {
			header.Mode, header.Size = 0o755, int64(len(content))
		}
		expect.NoError(t, entries.WriteHeader(&header))
		_, err := entries.Write([]byte(content)[:header.Size])
		expect.NoError(t, err)
	}
	expect.NoError(t, entries.Close())
	expect.NoError(t, compressed.Close())
	return all.String()
}

func TestAWorkdirIsUnpackedWithinItsFolder(t *testing.T) {
	t.Parallel()
	m := New(t)
	manifest := single(protocol.Job{Command: []string{"./bin/run"}})
	manifest.Workdir = m.Put("code", archive(t, tar.Header{Name: "bin/run"}))
	expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{Stdout: "bin\nmade\n"})
	m.Put("code", archive(t, tar.Header{Name: "bin/run"}, tar.Header{Name: "more"}))
	expectFailure(t, m.Start(manifest).Exit(), "SHA-256")

	for _, headers := range [][]tar.Header{
		{{Name: "../../escaped"}},
		{{Name: m.Temp + "/escaped"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: m.Temp}, {Name: "link/escaped"}},
	} {
		manifest.Workdir = m.Put("code", archive(t, headers...))
		expectFailure(t, m.Start(manifest).Exit(), "from the workdir")
		if _, err := os.Stat(m.Temp + "/escaped"); err == nil {
			t.Fatalf("%s escaped", headers[0].Name)
		}
	}
}
