package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Setup gives a test a cluster of its own, without nodes. Where none is
// installed it skips the test, except in CI.
func Setup(tb testing.TB, change ...func(*Options)) *Cluster {
	tb.Helper()
	opts := Options{Dir: tb.TempDir()}
	for _, apply := range change {
		apply(&opts)
	}
	c, err := Start(tb.Context(), opts)
	require(tb, err)
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Shared is like Setup, but returns one cluster for all of a package's tests. It
// has a node with room for them all. The package's TestMain must call Main.
func Shared(tb testing.TB) *Cluster {
	tb.Helper()
	shared.once.Do(func() {
		ctx := context.Background()
		shared.cluster, shared.err = Start(ctx, Options{})
		if shared.err == nil {
			shared.err = shared.cluster.AddNode(ctx, Node{Name: "general", Allocatable: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("200"), corev1.ResourceMemory: resource.MustParse("800Gi"),
			}})
		}
	})
	require(tb, shared.err)
	return shared.cluster
}

// Main runs the tests, closes the shared cluster and returns the exit code.
func Main(m *testing.M) int {
	// These tests mostly wait for controllers, so more than one for each core can run. -parallel still wins.
	err := flag.Set("test.parallel", "8")
	code := m.Run()
	if shared.cluster != nil {
		err = errors.Join(err, shared.cluster.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

// Join is Namespace with a name that no other test has.
func (c *Cluster) Join(tb testing.TB) Access {
	tb.Helper()
	access, err := c.Namespace(tb.Context(), "test-"+strings.ToLower(rand.Text()[:8]))
	require(tb, err)
	return access
}

func require(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}
