# All that Chute needs in a cluster. Apply it with `kubectl apply -n NAMESPACE -f`,
# and bind the roles to the functions' identities. The Terraform module does both.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chute-dispatcher
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [create, get]
  # Only for targets with `schedulerName: volcano`. Kueue needs no further right.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [create]
---
# Only for `chute capacity` and targets with `whenFull: next`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chute-capacity
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
