package gke

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

var submitted = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// runOf returns the first attempt, named "a", of a request with these fields.
func runOf(t *testing.T, fields string) job.Run {
	t.Helper()
	cfg, cfgErr := config.Parse("chute.yaml", []byte(`
targets: [{name: gke, gke: {cluster: projects/p/locations/l/clusters/main, namespace: jobs, serviceAccount: trainer, storageClass: premium-rwo}}]
secrets: {hf: {gke: hf/token}}`))
	req, reqErr := request.Parse("a.job.yaml", []byte("image: alpine\ncommand: [train]\n"+fields))
	if cfgErr != nil || reqErr != nil {
		t.Fatal(cfgErr, reqErr)
	}
	spec, err := resolve.Resolve(req, cfg, job.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	run := job.Run{
		JobID: "id", Labels: req.Labels, Spec: &spec, Target: spec.Targets[0], Machines: spec.Targets[0].Shapes[0].Machines,
		Attempt: api.Attempt{Number: 1, BackendName: "a", SubmittedAt: submitted},
	}
	if spec.Array != nil {
		run.Indexes = api.FirstIndexes(spec.Array.Count)
	}
	return run
}

func expectYAML[T any](t *testing.T, got T, text string) {
	t.Helper()
	var want T
	if err := yaml.UnmarshalStrict([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAGPUJobInFull(t *testing.T) {
	t.Parallel()
	objects := Build(runOf(t, `args: ["$(HOME)"]
resources: {size: small-gpu}
secrets: {TOKEN: hf}
inputs: {IN: gs://data/a/b.txt}
outputs: {OUT: gs://results/run/1/}
labels: {Order: ORD/42}`), "chute")
	if len(objects.Jobs) != 1 || objects.Service != nil {
		t.Fatalf("got %+v, want one Job", objects)
	}
	expectYAML(t, objects.Jobs[0], `
apiVersion: batch/v1
kind: Job
metadata:
  name: a
  namespace: jobs
  labels: {chute-installation: chute, chute-job: id, chute-attempt: a, chute-live: "true", label.chute/order: ord-42}
spec:
  backoffLimit: 0
  podFailurePolicy:
    rules:
      - {action: FailJob, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      - {action: FailJob, onExitCodes: {containerName: main, operator: NotIn, values: [0]}}
  template:
    metadata:
      labels: {chute-installation: chute, chute-job: id, chute-attempt: a, label.chute/order: ord-42}
      annotations: {gke-gcsfuse/volumes: "true", cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      serviceAccountName: trainer
      securityContext: {fsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
      nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: main
          image: alpine
          command: [train]
          args: ["$$(HOME)"]
          env:
            - {name: CHUTE_ATTEMPT, value: "1"}
            - {name: CHUTE_JOB_ID, value: id}
            - {name: CHUTE_TASK_COUNT, value: "1"}
            - {name: CHUTE_TASK_INDEX, value: "0"}
            - {name: IN, value: /mnt/disks/chute-in-0/a/b.txt}
            - {name: JAX_PLATFORMS, value: "cuda,cpu"}
            - {name: OUT, value: /mnt/disks/chute-out-1}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: hf, key: token}}}
          resources:
            requests: {cpu: 7, memory: 26Gi, nvidia.com/gpu: 1}
            limits: {memory: 26Gi, nvidia.com/gpu: 1}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: scratch, mountPath: /tmp}
            - {name: chute-in-0, mountPath: /mnt/disks/chute-in-0, readOnly: true}
            - {name: chute-out-1, mountPath: /mnt/disks/chute-out-1}
      volumes:
        - {name: shm, emptyDir: {medium: Memory}}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], storageClassName: premium-rwo, resources: {requests: {storage: 100Gi}}}
        - name: chute-in-0
          csi:
            driver: gcsfuse.csi.storage.gke.io
            readOnly: true
            volumeAttributes: {bucketName: data, mountOptions: "implicit-dirs,file-mode=777,dir-mode=777"}
        - name: chute-out-1
          csi:
            driver: gcsfuse.csi.storage.gke.io
            readOnly: false
            volumeAttributes: {bucketName: results, mountOptions: "implicit-dirs,file-mode=777,dir-mode=777,rename-dir-limit=200000,only-dir=run/1"}
`)
}

func TestADiskOf10GiStaysOnTheNode(t *testing.T) {
	t.Parallel()
	pod := Build(runOf(t, "resources: {size: small}"), "chute").Jobs[0].Spec.Template.Spec
	expectYAML(t, pod.Containers[0].Resources,
		"{requests: {cpu: 2, memory: 4Gi, ephemeral-storage: 10Gi}, limits: {memory: 4Gi, ephemeral-storage: 10Gi}}")
	expectYAML(t, pod.Volumes, "[{name: shm, emptyDir: {medium: Memory}}]")
}

func TestADiskLeavesRoomOnTheNodeForTheBucketsSidecar(t *testing.T) {
	t.Parallel()
	for disk, onNode := range map[string]bool{"5Gi": true, "6Gi": false, "10Gi": false} {
		pod := Build(runOf(t, "outputs: {OUT: gs://results/a/}\nresources: {disk: "+disk+"}"), "chute").Jobs[0].Spec.Template.Spec
		_, requested := pod.Containers[0].Resources.Requests[corev1.ResourceEphemeralStorage]
		if hasVolume := pod.Volumes[1].Ephemeral != nil; requested != onNode || hasVolume == onNode {
			t.Errorf("%s: asks the node for it: %t, has a volume: %t", disk, requested, hasVolume)
		}
	}
}

func withoutTemplate(spec batchv1.JobSpec) batchv1.JobSpec {
	spec.Template = corev1.PodTemplateSpec{}
	return spec
}

func TestAnArraysLaterAttemptHasOnlyTheUnfinishedTasks(t *testing.T) {
	t.Parallel()
	run := runOf(t, "array: {count: 100, parallelism: 20}\ntimeout: 1h")
	run.Indexes = "3,7-9"
	spec := Build(run, "chute").Jobs[0].Spec
	expectYAML(t, withoutTemplate(spec), `
completionMode: Indexed
completions: 4
parallelism: 4
backoffLimitPerIndex: 3
podFailurePolicy:
  rules:
    - {action: Count, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    - {action: FailIndex, onExitCodes: {containerName: main, operator: NotIn, values: [0]}}
`)
	expectYAML(t, spec.Template.Spec.ActiveDeadlineSeconds, "3600")
}

func TestATPUSliceIsAnIndexedJobBehindAHeadlessService(t *testing.T) {
	t.Parallel()
	objects := Build(runOf(t, "resources: {accelerator: v6e-4x4}\nenv: {JAX_PLATFORMS: tpu}"), "chute")
	spec := objects.Jobs[0].Spec
	if *spec.CompletionMode != batchv1.IndexedCompletion || *spec.Completions != 4 || *spec.Parallelism != 4 ||
		spec.Template.Spec.Subdomain != objects.Service.Name {
		t.Errorf("got %+v", spec)
	}
	expectYAML(t, objects.Service.Spec, "{clusterIP: None, selector: {job-name: a}, publishNotReadyAddresses: true}")
	main := spec.Template.Spec.Containers[0]
	expectYAML(t, main.Resources.Limits, "{memory: 2Gi, google.com/tpu: 4}")
	expectYAML(t, main.Command, "[train]")
	expectYAML(t, main.Env, strings.ReplaceAll(`
- {name: CHUTE_ATTEMPT, value: "1"}
- {name: CHUTE_COORDINATOR, value: a-0.a}
- {name: CHUTE_JOB_ID, value: id}
- {name: CHUTE_NODE_COUNT, value: "4"}
- {name: CHUTE_ROLE, value: worker}
- {name: CHUTE_TASK_COUNT, value: "4"}
- {name: JAX_COORDINATOR_ADDRESS, value: "a-0.a:8476"}
- {name: JAX_NUM_PROCESSES, value: "4"}
- {name: JAX_PLATFORMS, value: tpu}
- {name: MASTER_ADDR, value: a-0.a}
- {name: MASTER_PORT, value: "29500"}
- {name: WORLD_SIZE, value: "4"}
- {name: CHUTE_NODE_RANK, OWN_INDEX}
- {name: CHUTE_TASK_INDEX, OWN_INDEX}
- {name: JAX_PROCESS_ID, OWN_INDEX}
- {name: RANK, OWN_INDEX}
`, "OWN_INDEX", `valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}`))
}
