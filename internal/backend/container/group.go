package container

import (
	"strconv"

	"github.com/chutejobs/chute/internal/job"
)

// The ports on which replicas find each other.
const (
	TensorFlowPort = "2222"
	torchPort      = "29500"
	jaxPort        = "8476"
)

// readHosts is for a backend on which the hosts are known only once the machines run. It reads them from its input.
const readHosts = `if [ -z "${CHUTE_COORDINATOR-}" ]; then
  CHUTE_PEERS=
  while read -r CHUTE_HOST || [ -n "$CHUTE_HOST" ]; do
    : "${CHUTE_COORDINATOR:=$CHUTE_HOST}"
    CHUTE_PEERS="${CHUTE_PEERS:+$CHUTE_PEERS,}\"$CHUTE_HOST:` + TensorFlowPort + `\""
  done
  CHUTE_CLUSTER="{\"$CHUTE_ROLE\":[$CHUTE_PEERS]}"
fi`

// groupPrologue sets what differs between replicas, and leaves alone what the user has set.
const groupPrologue = `CHUTE_NODE_RANK=$(($1 + CHUTE_TASK_INDEX))
shift
[ -n "${TF_CONFIG-}" ] || TF_CONFIG="{\"cluster\":$CHUTE_CLUSTER,\"task\":{\"type\":\"$CHUTE_ROLE\",\"index\":$CHUTE_TASK_INDEX}}"
: "${RANK=$CHUTE_NODE_RANK}" "${JAX_PROCESS_ID=$CHUTE_NODE_RANK}"
: "${MASTER_ADDR=$CHUTE_COORDINATOR}" "${JAX_COORDINATOR_ADDRESS=$CHUTE_COORDINATOR:` + jaxPort + `}"
export CHUTE_COORDINATOR CHUTE_NODE_RANK TF_CONFIG RANK JAX_PROCESS_ID MASTER_ADDR JAX_COORDINATOR_ADDRESS
exec "$@"`

func (c *Container) joinGroup(run job.Run, role int) {
	var firstRank, replicas int
	for i, other := range run.Spec.Roles {
		if i < role {
			firstRank += other.Replicas
		}
		replicas += other.Replicas
	}
	own := run.Spec.Roles[role]
	c.Env["CHUTE_ROLE"] = own.Title()
	c.Env["CHUTE_TASK_COUNT"], c.Env["CHUTE_NODE_COUNT"] = strconv.Itoa(own.Replicas), strconv.Itoa(replicas)
	c.SetDefault("WORLD_SIZE", strconv.Itoa(replicas))
	c.SetDefault("JAX_NUM_PROCESSES", strconv.Itoa(replicas))
	c.SetDefault("MASTER_PORT", torchPort)
	// A TPU slice may run its image's own command, so its backend sets the ranks.
	if own.Name != "" {
		prologue := "CHUTE_TASK_INDEX=" + c.platform.ReplicaIndex + "\n"
		if c.platform.HostsFile != "" {
			prologue += readHosts + ` <"` + c.platform.HostsFile + "\"\n"
		}
		c.prepend(prologue+groupPrologue, strconv.Itoa(firstRank))
	}
}

// SetCoordinator names the host of rank 0, on a backend that knows it beforehand.
func (c *Container) SetCoordinator(host string) {
	c.Env["CHUTE_COORDINATOR"] = host
	c.SetDefault("MASTER_ADDR", host)
	c.SetDefault("JAX_COORDINATOR_ADDRESS", host+":"+jaxPort)
}
