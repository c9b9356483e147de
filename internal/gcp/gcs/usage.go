package gcs

import (
	"context"
	"encoding/json"
	"math"
	"sync"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// ReadUsage sums up what the agents of some containers wrote in a folder. It returns nil if it could read nothing.
// Of more containers than it reads at once it takes an even sample, and scales their time up.
func (b *Bucket) ReadUsage(ctx context.Context, folder api.Location, containers int) *api.Usage {
	sample := make([]*protocol.Usage, min(containers, parallelReads))
	var reads sync.WaitGroup
	for i := range sample {
		at := api.Location{Bucket: folder.Bucket, Name: folder.Name + protocol.UsageName(i*containers/len(sample))}
		reads.Go(func() { sample[i] = b.readOneUsage(ctx, at) })
	}
	reads.Wait()
	var total api.Usage
	for _, usage := range sample {
		if usage != nil {
			total.PeakMemory = max(total.PeakMemory, usage.PeakMemory)
			total.CPUSeconds += usage.CPUSeconds * float64(containers) / float64(len(sample))
		}
	}
	if total == (api.Usage{}) {
		return nil
	}
	total.CPUSeconds = math.Round(total.CPUSeconds*1000) / 1000
	return &total
}

// readOneUsage returns nil for what is absent or makes no sense, since any job can write there.
func (b *Bucket) readOneUsage(ctx context.Context, at api.Location) *protocol.Usage {
	const maxSize, maxSeconds = 16 << 10, 1e12
	content, err := b.Read(ctx, at, 0, maxSize)
	var usage protocol.Usage
	if err != nil || json.Unmarshal(content, &usage) != nil || usage.CPUSeconds < 0 || usage.CPUSeconds > maxSeconds {
		return nil
	}
	return &usage
}
