package gke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	container "google.golang.org/api/container/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const (
	googleLabel       = "cloud.google.com/"
	computeClassLabel = googleLabel + "compute-class"
	poolsLife         = time.Minute
)

// knownPools is the GKE API's last answer about a cluster: nil if it gave none.
type knownPools struct {
	cluster *container.Cluster
	asked   time.Time
}

// checkPools refuses an attempt that no node pool can ever take. If it cannot know, it refuses nothing.
func (b *Backend) checkPools(ctx context.Context, name string, run job.Run) error {
	for _, machine := range run.Machines {
		selector := map[string]string{}
		if run.Attempt.OnDemand {
			selector[SpotLabel] = "false"
		}
		maps.Copy(selector, PodOf(machine).NodeSelector)
		if name == "" || len(selector) == 0 {
			continue
		}
		if cluster := b.pools(ctx, name); cluster != nil && !canMatch(cluster, selector) {
			return &job.Refusal{Reason: api.ReasonNoCapacity, Message: fmt.Sprintf(
				"no node pool of %s has %s, and the cluster does not create pools by itself",
				cluster.Name, formatSelector(selector))}
		}
	}
	return nil
}

// gcloudName is how gcloud names a kubeconfig's cluster and its context: gke_PROJECT_LOCATION_NAME.
var gcloudName = regexp.MustCompile(`^gke_([a-z0-9.:-]+)_([a-z0-9-]+)_([a-z0-9-]+)$`)

// gkeName returns the cluster's name in the GKE API, or "" if it is not known to have one.
func gkeName(address Cluster) string {
	if address.Kubeconfig == "" {
		return address.Name
	}
	file, err := clientcmd.LoadFromFile(address.Kubeconfig)
	if err != nil {
		return ""
	}
	names := []string{cmp.Or(address.Context, file.CurrentContext)}
	if entry := file.Contexts[names[0]]; entry != nil {
		// People rename contexts, and point them elsewhere, so the name of the cluster comes first.
		names = []string{entry.Cluster, names[0]}
	}
	for _, name := range names {
		if parts := gcloudName.FindStringSubmatch(name); parts != nil {
			return "projects/" + parts[1] + "/locations/" + parts[2] + "/clusters/" + parts[3]
		}
	}
	return ""
}

func formatSelector(selector map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		pairs = append(pairs, key+"="+selector[key])
	}
	return strings.Join(pairs, ", ")
}

func (b *Backend) pools(ctx context.Context, name string) *container.Cluster {
	b.mu.Lock()
	known := b.clusters[name]
	b.mu.Unlock()
	if time.Since(known.asked) < poolsLife {
		return known.cluster
	}
	ctx, cancel := context.WithTimeout(ctx, googleTimeout)
	defer cancel()
	cluster, _ := b.google.getCluster(ctx, name)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clusters[name] = knownPools{cluster, time.Now()}
	return cluster
}

func canMatch(cluster *container.Cluster, selector map[string]string) bool {
	createsPools := cluster.Autopilot != nil && cluster.Autopilot.Enabled ||
		cluster.Autoscaling != nil && cluster.Autoscaling.EnableNodeAutoprovisioning ||
		selector[computeClassLabel] != ""
	return createsPools || slices.ContainsFunc(cluster.NodePools, func(pool *container.NodePool) bool {
		labels := poolLabels(pool)
		for key, value := range selector {
			// Anything may put other labels on a node, so only those that follow from the pool can rule it out.
			if have, known := labels[key]; known && have != value {
				return false
			}
		}
		return true
	})
}

// tpuFamilies gives the accelerator label of each family of TPU machines.
var tpuFamilies = map[string]string{
	"ct4p":  "tpu-v4-podslice",
	"ct5p":  "tpu-v5p-slice",
	"ct5lp": "tpu-v5-lite-podslice",
	"ct6e":  "tpu-v6e-slice",
	"tpu7x": "tpu7x",
}

// poolLabels returns the labels of a pool's nodes. One that they are known to lack is empty.
func poolLabels(pool *container.NodePool) map[string]string {
	labels := map[string]string{googleLabel + "gke-nodepool": pool.Name}
	config := pool.Config
	if config == nil {
		return labels
	}
	labels[SpotLabel] = strconv.FormatBool(config.Spot)
	labels["node.kubernetes.io/instance-type"] = config.MachineType
	if !strings.HasPrefix(config.MachineType, "ct") && !strings.HasPrefix(config.MachineType, "tpu") {
		labels[googleLabel+"gke-tpu-accelerator"] = ""
	} else if pool.PlacementPolicy != nil && pool.PlacementPolicy.TpuTopology != "" {
		labels[googleLabel+"gke-tpu-topology"] = pool.PlacementPolicy.TpuTopology
	}
	if family, _, _ := strings.Cut(config.MachineType, "-"); tpuFamilies[family] != "" {
		labels[googleLabel+"gke-tpu-accelerator"] = tpuFamilies[family]
	}
	// The A and G families have GPUs whether or not the pool lists them.
	if !strings.HasPrefix(config.MachineType, "a") && !strings.HasPrefix(config.MachineType, "g") {
		labels[googleLabel+"gke-accelerator"] = ""
	}
	for _, gpu := range config.Accelerators {
		var clients string
		if sharing := gpu.GpuSharingConfig; sharing != nil {
			clients = strconv.FormatInt(sharing.MaxSharedClientsPerGpu, 10)
		}
		labels[googleLabel+"gke-accelerator"] = gpu.AcceleratorType
		labels[googleLabel+"gke-gpu-partition-size"] = gpu.GpuPartitionSize
		labels[googleLabel+"gke-max-shared-clients-per-gpu"] = clients
	}
	maps.Copy(labels, config.Labels)
	return labels
}
