package soak

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/cluster/kubelet"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// restWithin allows for the longest wait of a recovery, which is a stop whose create call may still land.
const restWithin = 6 * time.Minute

// witness sees each launch: as the runner of Batch's tasks, and through watches of the cluster's Jobs and pods.
type witness struct {
	t      *testing.T
	agents *agents
	mu     sync.Mutex
	// launches says, by order and by launch, whether it is still live.
	launches map[string]map[launch]bool
}

// launch is one run of a task, or one Job of a role.
type launch struct {
	// of is the same for two launches only if one of them is too many.
	of, id string
}

func newWitness(t *testing.T, k *cluster.Cluster, namespace string) *witness {
	t.Helper()
	w := &witness{t: t, agents: newAgents(t), launches: map[string]map[launch]bool{}}
	k.FollowJobs(t, namespace, func(j *batchv1.Job) {
		made := launch{"the Job of " + j.Labels["chute-role"], string(j.UID)}
		w.note(j.Labels["chute-job"], made, !slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
		}))
	})
	k.FollowPods(t, namespace, func(pod *corev1.Pod) {
		task := pod.Labels["chute-role"] + "/" + cmp.Or(pod.Annotations[batchv1.JobCompletionIndexAnnotation], "0")
		over := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		w.note(pod.Labels["chute-job"], launch{task, string(pod.UID)}, !over && pod.DeletionTimestamp == nil)
	})
	return w
}

func (w *witness) note(jobID string, l launch, live bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := orderOf(jobID)
	if w.launches[name] == nil {
		w.launches[name] = map[launch]bool{}
	}
	w.launches[name][l] = live
}

func (*witness) Notice() string { return "Tasks are only counted." }

func (w *witness) Run(ctx context.Context, task runner.Task) (int, error) {
	if task.Env[protocol.ManifestVariable] != "" {
		return w.agents.run(ctx, task)
	}
	run := launch{task.Env["CHUTE_ROLE"] + "/" + task.Env["BATCH_TASK_INDEX"], task.Scratch}
	w.note(task.Env["CHUTE_JOB_ID"], run, true)
	defer w.note(task.Env["CHUTE_JOB_ID"], run, false)
	if task.Image == kubelet.ImageNeverExits {
		<-ctx.Done()
	}
	pause(ctx, 500*time.Millisecond)
	return 0, ctx.Err()
}

// verdict names the orders that broke each promise.
type verdict struct{ Lost, Doubled, Unannounced, Orphaned []string }

func (v verdict) isClean() bool {
	return len(v.Lost)+len(v.Doubled)+len(v.Unannounced)+len(v.Orphaned) == 0
}

func (v verdict) String() string {
	return fmt.Sprintf(
		"%d lost, %d doubled, %d unannounced, %d orphaned %v", len(v.Lost), len(v.Doubled), len(v.Unannounced),
		len(v.Orphaned), slices.Concat(v.Lost, v.Doubled, v.Unannounced, v.Orphaned),
	)
}

// judge expects each task of an order to run once and the job to succeed.
// Those of an endless order run at most once, and it is cancelled.
func judge(orders []order, launches map[string]map[launch]bool, journal map[string][]api.Event) (v verdict) {
	announced := map[string][]api.Event{}
	for id, copies := range journal {
		announced[orderOf(id)] = append(announced[orderOf(id)], copies...)
	}
	for _, o := range orders {
		runs, copies, want := launches[o.name], announced[o.name], "chute.job.v1.succeeded"
		if o.endless {
			want = "chute.job.v1.cancelled"
		}
		times := map[string]int{}
		for run := range runs {
			times[run.of]++
		}
		unrun := slices.ContainsFunc(o.shape.tasks, func(task string) bool { return times[task] == 0 })
		if unrun && !o.endless || len(copies) > 0 && copies[0].Type != want {
			v.Lost = append(v.Lost, o.name)
		}
		if len(runs) > len(times) ||
			slices.ContainsFunc(copies, func(e api.Event) bool { return !reflect.DeepEqual(e, copies[0]) }) {
			v.Doubled = append(v.Doubled, o.name)
		}
		if len(copies) == 0 {
			v.Unannounced = append(v.Unannounced, o.name)
		}
		for _, live := range runs {
			if live {
				v.Orphaned = append(v.Orphaned, o.name)
			}
		}
	}
	return v
}

// awaitRest judges once Chute has nothing left to do, since a late step could still double a job.
func (w *witness) awaitRest(c *harness.Chute, orders []order) verdict {
	for deadline := time.Now().Add(restWithin); ; pause(w.t.Context(), time.Second) {
		busy, err := c.Store.Due(w.t.Context(), time.Now().Add(job.DefaultRetention), 10)
		expect.NoError(w.t, err)
		journal := c.Journal()
		w.agents.noteStarts(w, func(id string) int {
			if len(journal[id]) == 0 {
				return 0
			}
			return len(journal[id][0].Job.Attempts)
		})
		w.mu.Lock()
		v := judge(orders, w.launches, journal)
		w.mu.Unlock()
		if len(busy) == 0 && v.isClean() {
			return v
		}
		if time.Now().After(deadline) {
			w.t.Errorf("not at rest after %s; still busy: %v", restWithin, busy)
			w.explain(c, slices.Concat(v.Lost, v.Doubled, v.Unannounced, v.Orphaned), busy)
			return v
		}
	}
}

func (w *witness) explain(c *harness.Chute, names, ids []string) {
	for _, record := range c.AwaitJobs(store.Filter{}, 0) {
		if slices.Contains(names[:min(len(names), 10)], record.Name) || slices.Contains(ids, record.ID) {
			w.t.Logf("%s is due at %s:\n%s", record.ID, record.DueAt, harness.Story(record))
		}
	}
}

func TestTheJudgeSeesEachBreach(t *testing.T) {
	success := func(id string) api.Event { return api.Event{ID: id, Type: "chute.job.v1.succeeded"} }
	orders := []order{{name: "fine", shape: workers}, {name: "gap", shape: array}, {name: "again", shape: workers}}
	for _, name := range []string{"unrun", "rerun", "twin", "mute", "stray"} {
		orders = append(orders, order{name: name, shape: single, endless: name == "stray"})
	}
	only := launch{"/0", "a"}
	got := judge(orders, map[string]map[launch]bool{
		"fine":  {{"worker/0", "a"}: false, {"worker/1", "b"}: false},
		"gap":   {only: false, {"/2", "b"}: false},
		"again": {{"worker/0", "a"}: false, {"worker/1", "b"}: false, {"worker/1", "c"}: false},
		"rerun": {only: false, {"/0", "b"}: false}, "twin": {only: false}, "mute": {only: false}, "stray": {only: true},
	}, map[string][]api.Event{
		"fine-1": {success("a"), success("a")}, "gap-1": {success("a")}, "again-1": {success("a")},
		"unrun-1": {success("a")}, "rerun-1": {success("a")},
		"twin-1": {success("a")}, "twin-2": {success("b")}, "stray-1": {{Type: "chute.job.v1.cancelled"}},
	})
	want := verdict{
		Lost: []string{"gap", "unrun"}, Doubled: []string{"again", "rerun", "twin"},
		Unannounced: []string{"mute"}, Orphaned: []string{"stray"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
