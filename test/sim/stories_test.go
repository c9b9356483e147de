package sim

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const configuration = `
targets:
  - {name: first, batch: {region: us-central1}}
  - {name: second, batch: {region: europe-west4}}
  - {name: cluster, gke: {inCluster: true}, whenFull: next}
queues:
  default: {targets: [first, second]}
  narrow: {limits: {jobs: 2, memory: 8Gi, accelerators: {l4: 2}}, targets: [first, second]}
  burst: {targets: [cluster, first]}
rules:
  - name: flood
    match: "flood/{order:*}"
    maxPerHour: 1
    job: {image: docker.io/library/alpine:3, labels: {order: "{{match.order}}", content: original}}
`

// longestRun is shorter than any story's timeout.
const longestRun = 3 * time.Minute

// story is one kind of request, and what becomes of it.
type story struct {
	title string
	// yaml is the request, less its name, key, image and labels. NUMBER stands for the order's.
	yaml string
	// fates has an entry for each attempt; the last stands for all later ones.
	fates  []fate
	cancel cancelTime
	// rival sends a second request with the same key and other content.
	rival bool
	// correction is the yaml of a second request with the same key, which fixes the first.
	correction string
	// byRule uploads a file for the rule, in place of a request.
	byRule bool
	// copies is how many more times the story is told in the same run.
	copies int
	// then is told as well, and runs after all of this story's jobs. With cycle, each of them runs after the next.
	then  *story
	cycle bool
	// beside is told as well, at the same time.
	beside *story
	// pipeline adds steps to the request. The endings below are then the pipeline's own.
	pipeline *pipelineStory
	// firstTarget is the fate of a pack's machine on that target. The fates above are then for each start of the program.
	firstTarget fate
	// crashesAtEveryCall is for a story of many jobs in which a sample of the calls will not do.
	crashesAtEveryCall bool
	// want lists the endings that are right when at most one worker crashes.
	want []ending
	// wantAfterCrash lists those that are right only if one does.
	wantAfterCrash []ending
}

// fate is what the backend does with an attempt that nobody stops.
type fate struct {
	refused, neverStarts, neverEnds bool
	waits                           time.Duration
	outcome                         api.Outcome
	writesNothing                   bool
	vanishes                        vanishing
	// takesMachine is set if the outcome of a pack's member is that of its whole machine.
	takesMachine bool
	// tasks has the tasks of an array, by index, that do not simply succeed.
	tasks map[int]fate
}

type cancelTime int

const (
	never cancelTime = iota
	beforeRequest
	withRequest
	later
	duringRelaunch
	duringExpansion
)

type ending struct {
	state    api.State
	reason   api.Reason
	attempts int
}

var (
	succeeds  = fate{outcome: job.Exited(0)}
	fails     = fate{outcome: job.Exited(3)}
	preempted = fate{outcome: api.Outcome{Reason: api.ReasonPreempted, Message: "the machine was taken back"}}
	runsOut   = fate{outcome: job.OutOfMemory(1 << 30)}
	refused   = fate{refused: true}
	starves   = fate{neverStarts: true}
	hangs     = fate{neverEnds: true}
	idles     = fate{outcome: job.Exited(0), writesNothing: true}
)

func withTasks(tasks map[int]fate) fate { return fate{outcome: job.Exited(0), tasks: tasks} }

const (
	threeTasks = `command: [work]
timeout: 4m
startDeadline: 15m
outputs: {ALL: gs://data/NUMBER/all}
array:
  parallelism: 2
  tasks:
    - outputs: {OUT: gs://data/NUMBER/0}
    - outputs: {OUT: gs://data/NUMBER/1}
    - outputs: {OUT: gs://data/NUMBER/2}
`
	group = "command: [work]\noutputs: {OUT: gs://data/NUMBER/out}\nroles: {worker: {replicas: 2}}\n"
)

func success(attempts int) ending { return ending{api.Succeeded, api.ReasonCompleted, attempts} }

func failure(reason api.Reason, attempts int) ending { return ending{api.Failed, reason, attempts} }

func cancelled(attempts int) ending { return ending{api.Cancelled, api.ReasonCancelled, attempts} }

var stranded = story{fates: []fate{succeeds}, want: []ending{failure(api.ReasonDependencyFailed, 0)}}

var stories = slices.Concat(singleStories, packStories, pipelineStories)

var singleStories = []story{
	{
		title: "success", yaml: "inputs: {IN: gs://data/in}\noutputs: {OUT: gs://data/NUMBER/out}",
		fates: []fate{succeeds}, want: []ending{success(1)},
	},
	{title: "failure", fates: []fate{fails}, want: []ending{failure(api.ReasonExitCode, 1)}},
	{title: "invalid request", yaml: "imagee: typo", want: []ending{{api.Rejected, api.ReasonInvalid, 0}}},
	{title: "unknown target", yaml: "targets: [third]", want: []ending{{api.Rejected, api.ReasonInvalid, 0}}},
	{title: "key conflict", rival: true, fates: []fate{succeeds}, want: []ending{success(1)}},
	{title: "timeout", yaml: "timeout: 4m", fates: []fate{hangs}, want: []ending{failure(api.ReasonTimeout, 1)}},
	{
		title: "wait longer than the timeout", yaml: "timeout: 4m",
		fates: []fate{{waits: 10 * time.Minute, outcome: job.Exited(0)}}, want: []ending{success(1)},
	},
	{title: "two preemptions", fates: []fate{preempted, preempted, succeeds}, want: []ending{success(3)}},
	{title: "endless preemptions", fates: []fate{preempted}, want: []ending{failure(api.ReasonPreempted, 4)}},
	{title: "refusal by the first target", fates: []fate{refused, succeeds}, want: []ending{success(2)}},
	{title: "refusal by both targets", fates: []fate{refused}, want: []ending{failure(api.ReasonBackendRefused, 2)}},
	{title: "no capacity on the first target", fates: []fate{starves, succeeds}, want: []ending{success(2)}},
	{
		title: "preempted until on demand", yaml: "resources: {spot: true}\nretry: {preemptions: 1, onDemand: true}",
		fates: []fate{preempted, preempted, succeeds}, want: []ending{success(3)},
	},
	{
		title: "more memory",
		yaml:  "retry: {maxMemory: 8Gi}",
		fates: []fate{runsOut, runsOut, succeeds},
		want:  []ending{success(3)},
	},
	{
		title: "never enough memory",
		yaml:  "retry: {maxMemory: 4Gi}",
		fates: []fate{runsOut},
		want:  []ending{failure(api.ReasonOutOfMemory, 2)},
	},
	{
		title: "failure retried",
		yaml:  "retry: {failures: 2, exitCodes: [3]}",
		fates: []fate{fails, succeeds},
		want:  []ending{success(2)},
	},
	{
		title: "failure not listed",
		yaml:  "retry: {failures: 2, exitCodes: [75]}",
		fates: []fate{fails},
		want:  []ending{failure(api.ReasonExitCode, 1)},
	},
	{
		title:  "crowd in a queue",
		yaml:   "queue: narrow\npriority: NUMBER",
		copies: 3,
		fates:  []fate{succeeds},
		want:   []ending{success(1)},
	},
	{
		title: "GPUs in a queue", yaml: "queue: narrow\npriority: 5\nresources: {accelerator: l4:2}", copies: 1,
		fates: []fate{preempted, succeeds}, want: []ending{success(2)},
	},
	{
		title: "growth in a queue", yaml: "queue: narrow\nresources: {memory: 4Gi}\nretry: {maxMemory: 16Gi}", copies: 1,
		fates: []fate{runsOut}, want: []ending{failure(api.ReasonOutOfMemory, 2)},
	},
	{
		title: "cancel in a queue", yaml: "queue: narrow", copies: 2, cancel: later,
		fates: []fate{hangs}, want: []ending{cancelled(0), cancelled(1)},
	},
	{
		title: "too large for its queue",
		yaml:  "queue: narrow\nresources: {memory: 9Gi}",
		want:  []ending{{api.Rejected, api.ReasonInvalid, 0}},
	},
	{title: "burst past a cluster", yaml: "queue: burst", copies: 3, fates: []fate{succeeds}, want: []ending{success(1)}},
	{
		title: "dependency",
		fates: []fate{succeeds},
		want:  []ending{success(1)},
		then:  &story{fates: []fate{succeeds}, want: []ending{success(1)}},
	},
	{title: "failed dependency", fates: []fate{fails}, want: []ending{failure(api.ReasonExitCode, 1)}, then: &stranded},
	{title: "cycle", cycle: true, want: stranded.want, then: &stranded},
	{title: "long cycle", cycle: true, copies: 10, want: stranded.want, then: &stranded},
	{
		title: "many dependencies", copies: 10, fates: []fate{succeeds}, want: []ending{success(1)},
		then: &story{fates: []fate{succeeds}, want: []ending{success(1)}},
	},
	{
		title: "many dependencies that fail", copies: 10, fates: []fate{fails}, want: []ending{failure(api.ReasonExitCode, 1)},
		then: &stranded,
	},
	{title: "dependency that never arrives", yaml: "after: [nobody-0123456789abcdef]", want: stranded.want},
	{
		title: "missing input", yaml: "inputs: {IN: gs://data/missing}",
		fates: []fate{fails}, want: []ending{failure(api.ReasonInputMissing, 1)},
	},
	{
		title: "missing output", yaml: "outputs: {OUT: gs://data/missing}",
		fates: []fate{idles}, want: []ending{failure(api.ReasonOutputMissing, 1)},
	},
	{
		title: "output of an earlier job", yaml: "outputs: {OUT: gs://data/NUMBER/old}",
		fates: []fate{idles}, want: []ending{failure(api.ReasonOutputMissing, 1)},
	},
	{
		title: "output reused", yaml: "outputs: {OUT: gs://data/NUMBER/old}\nreuseOutputs: true",
		fates: []fate{idles}, want: []ending{success(1)},
	},
	{
		title: "array with a task retried", yaml: threeTasks + "retry: {failures: 1}",
		fates: []fate{withTasks(map[int]fate{1: fails}), succeeds}, want: []ending{success(2)},
	},
	{
		title: "array with a task that writes nothing", yaml: threeTasks + "retry: {failures: 1}",
		fates: []fate{withTasks(map[int]fate{0: idles, 1: fails}), withTasks(map[int]fate{0: idles})},
		want:  []ending{failure(api.ReasonOutputMissing, 2)},
	},
	{
		title: "array with a task that never starts", yaml: threeTasks,
		fates: []fate{withTasks(map[int]fate{2: starves}), succeeds}, want: []ending{success(2)},
	},
	{
		title: "array cancelled", yaml: threeTasks, cancel: later,
		fates: []fate{succeeds}, want: []ending{cancelled(0), cancelled(1), success(1)},
	},
	{
		title: "array whose rights are revoked", yaml: threeTasks,
		fates: []fate{{neverEnds: true, vanishes: revoked}}, want: []ending{failure(api.ReasonLost, 1)},
	},
	{title: "group", yaml: group, fates: []fate{succeeds}, want: []ending{success(1)}},
	{title: "group that loses a replica", yaml: group, fates: []fate{preempted, succeeds}, want: []ending{success(2)}},
	{
		title: "cluster deleted", yaml: "queue: narrow\ntimeout: 30m", copies: 2,
		fates: []fate{{neverEnds: true, vanishes: deleted}}, want: []ending{failure(api.ReasonLost, 1)},
	},
	{
		title: "rights revoked", yaml: "queue: narrow\ntimeout: 4m\nstartDeadline: 15m", copies: 2,
		fates: []fate{{neverEnds: true, vanishes: revoked}}, want: []ending{failure(api.ReasonLost, 1)},
	},
	{
		// A worker that crashes during the call takes with it the knowledge that nothing was sent.
		title: "target never reached", fates: []fate{{vanishes: neverReached}, succeeds},
		want: []ending{success(2)}, wantAfterCrash: []ending{failure(api.ReasonLost, 1)},
	},
	{
		title:      "rejection corrected",
		yaml:       "imagee: typo",
		correction: "priority: 1",
		fates:      []fate{succeeds},
		want:       []ending{success(1)},
	},
	{
		title: "rejection corrected and cancelled", yaml: "targets: [third]", correction: "timeout: 1h", cancel: later,
		fates: []fate{hangs}, want: []ending{cancelled(0), cancelled(1)},
	},
	{title: "rule past its bound", byRule: true, copies: 3, fates: []fate{succeeds}, want: []ending{success(1)}},
	{title: "cancel before the request", cancel: beforeRequest, fates: []fate{hangs}, want: []ending{cancelled(0)}},
	{title: "cancel with the request", cancel: withRequest, fates: []fate{hangs}, want: []ending{cancelled(0), cancelled(1)}},
	{
		title: "cancel that races the end", cancel: later,
		fates: []fate{succeeds}, want: []ending{cancelled(0), cancelled(1), success(1)},
	},
	{
		title: "cancel during a relaunch", cancel: duringRelaunch, yaml: "timeout: 1h",
		fates: []fate{preempted, hangs}, want: []ending{cancelled(1), cancelled(2)},
	},
}
