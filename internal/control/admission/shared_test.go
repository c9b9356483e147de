package admission_test

import (
	"sync"
	"testing"

	"github.com/chutejobs/chute/internal/control/admission"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/test/expect"
)

func TestOnlyOneWorkerWaitsForTheNextPassAndServesTheOthers(t *testing.T) {
	t.Parallel()
	const workers = 5
	f := start(t, quota.Limits{"jobs": 10})
	shared, results := &admission.Shared{Admitter: f.Admitter}, make(chan error)
	admit := func() { results <- shared.Admit(t.Context(), team) }
	committed, goOn := make(chan struct{}), make(chan struct{})
	holdFirstPass := sync.OnceFunc(func() { close(committed); <-goOn })
	f.Enqueuer = launcherFunc(func(ids []string) {
		holdFirstPass()
		f.launched = append(f.launched, ids...)
	})
	ids := f.save(f.waiting(1000))
	go admit()
	<-committed
	for range workers {
		ids = append(ids, f.save(f.waiting(1000))...)
		go admit()
	}
	for range workers - 1 {
		expect.NoError(t, <-results)
	}
	close(goOn)
	for range 2 {
		expect.NoError(t, <-results)
	}
	expect.Equal(t, "admitted", f.launched, ids)
}
