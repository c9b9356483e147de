package job

import "slices"

// DecidingReplicas says, by role, how many of its first replicas must succeed for a group to succeed.
// It is the chief; else worker 0, if there are parameter servers; else all workers; else everyone but those servers.
func (s *Spec) DecidingReplicas() map[int]int {
	named := func(names ...string) int {
		return slices.IndexFunc(s.Roles, func(r Role) bool { return slices.Contains(names, r.Name) })
	}
	chief, worker, servers := named("chief", "master"), named("worker"), named("ps")
	switch {
	case chief >= 0:
		return map[int]int{chief: s.Roles[chief].Replicas}
	case worker >= 0 && servers >= 0:
		return map[int]int{worker: 1}
	case worker >= 0:
		return map[int]int{worker: s.Roles[worker].Replicas}
	}
	deciding := map[int]int{}
	for i, role := range s.Roles {
		if i != servers || len(s.Roles) == 1 {
			deciding[i] = role.Replicas
		}
	}
	return deciding
}
