package staging

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/result"
)

// Result returns the job's result, if it has one. An error says why there is none, and does not fail the job.
func (o *Outputs) Result(ctx context.Context) (json.RawMessage, error) {
	for _, at := range result.Locations(o.named) {
		if _, written := o.files[at]; !written && !o.reused[at] {
			continue
		}
		content, err := o.readStart(ctx, at)
		if err != nil {
			return nil, fmt.Errorf("the job has no result: %w", err)
		}
		return result.Parse(at, content)
	}
	return nil, nil
}

// readStart reads enough to tell whether a result is too large.
func (o *Outputs) readStart(ctx context.Context, at api.Location) ([]byte, error) {
	var content io.ReadCloser
	var err error
	if o.reused[at] {
		content, err = o.area.Client.Open(ctx, at, 0)
	} else {
		content, err = os.Open(o.files[at].path)
	}
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, protocol.MaxResultSize+1))
}
