package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/test/deployed"
)

// storm kills functions and takes services away, each in a random order that leaves none out.
type storm struct {
	end            context.CancelFunc
	running        sync.WaitGroup
	kills, outages int
}

func startStorm(t *testing.T, functions map[string]*deployed.Function, services map[string]func(down bool)) *storm {
	t.Helper()
	ctx, end := context.WithCancel(t.Context())
	s := &storm{end: end}
	t.Cleanup(s.running.Wait)
	s.running.Go(func() {
		s.kills = strike(
			ctx,
			rand.New(rand.NewPCG(*seed, 1)),
			functions,
			2*time.Second,
			func(f *deployed.Function, _ time.Duration) {
				f.Kill()
				if err := f.Start(); err != nil {
					t.Error(err)
				}
			},
		)
	})
	s.running.Go(func() {
		s.outages = strike(
			ctx,
			rand.New(rand.NewPCG(*seed, 2)),
			services,
			3*time.Second,
			func(setDown func(bool), length time.Duration) {
				setDown(true)
				pause(ctx, length)
				setDown(false)
			},
		)
	})
	return s
}

// strike hits victims until ctx ends, and returns how often. Pauses and lengths are up to longest.
func strike[V any](
	ctx context.Context, random *rand.Rand, victims map[string]V, longest time.Duration, hit func(V, time.Duration),
) (hits int) {
	names := slices.Sorted(maps.Keys(victims))
	for {
		for _, i := range random.Perm(len(names)) {
			if !pause(ctx, time.Duration(random.Int64N(int64(longest)))) {
				return hits
			}
			hit(victims[names[i]], time.Duration(random.Int64N(int64(longest))))
			hits++
		}
	}
}

func (s *storm) stop() string {
	s.end()
	s.running.Wait()
	return fmt.Sprintf("%d kills, %d outages", s.kills, s.outages)
}
