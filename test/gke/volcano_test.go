package gke

import (
	"fmt"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAGroupOnVolcanoGetsAPodGroupWhereTheClusterTakesOne(t *testing.T) {
	t.Parallel()
	const groupName = "scheduling.k8s.io/group-name"
	s, backend := newSite(t), gke.New("chute", gke.NoGoogle())
	target := s.access.Target("gke", "schedulerName: volcano",
		"nodeClasses: [{name: any, annotations: {scheduling.volcano.sh/queue-name: research}}]")
	launch := func(name string, wantGroup bool) job.Run {
		t.Helper()
		run := firstRun(t, target, script("true")+"name: "+name+"\nroles: {worker: {replicas: 3}, ps: {}}")
		for range 2 {
			_, err := backend.Launch(t.Context(), run)
			expect.NoError(t, err)
		}
		jobs := s.jobs(run.JobID)
		expect.Equal(t, "Jobs", len(jobs), 2)
		for _, made := range jobs {
			if named := made.Spec.Template.Annotations[groupName]; (named == run.Attempt.BackendName) != wantGroup {
				t.Errorf("%s: the pods of %s name the group %q", name, made.Name, named)
			}
		}
		return run
	}
	launch("without-the-kind", false)

	expect.NoError(t, s.cluster.InstallPodGroups(t.Context()))
	run := launch("with-the-kind", true)
	text, err := s.cluster.Core.RESTClient().Get().AbsPath(cluster.PodGroups(s.access.Namespace)).
		SetHeader("Accept", "application/json").DoRaw(t.Context())
	expect.NoError(t, err)
	groups := harness.Decode[struct{ Items []gke.PodGroup }](t, string(text)).Items
	if len(groups) != 1 {
		t.Fatalf("the PodGroups are %s, want one", text)
	}
	expect.Equal(t, "name", groups[0].Name, run.Attempt.BackendName)
	expect.Equal(t, "spec", groups[0].Spec, gke.PodGroupSpec{MinMember: 4, Queue: "research"})
	expect.Equal(t, "owner", groups[0].OwnerReferences[0].Name, gke.JobNames(run)[0])

	roles := s.cluster.RBAC.Roles(s.access.Namespace)
	role, err := roles.Get(t.Context(), "chute-dispatcher", metav1.GetOptions{})
	expect.NoError(t, err)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return rule.Resources[0] == "podgroups" })
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	expect.NoError(t, err)
	harness.Eventually(t, func() error {
		denied, err := backend.Denied(t.Context(), gke.TargetOf(run.Target).Cluster, false)
		if err == nil && !slices.Equal(denied, []string{"create podgroups"}) {
			err = fmt.Errorf("the denied rights are %v", denied)
		}
		return err
	})
	launch("without-the-right", false)
}
