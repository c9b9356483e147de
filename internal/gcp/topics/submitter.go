package topics

import (
	"context"
	"os"
	"os/user"
	"strings"
	"sync"
	"unicode"

	"github.com/chutejobs/chute/internal/gcp"
)

// AttrSubmittedBy is who the sender says that it is. Nothing is allowed or refused by it.
const AttrSubmittedBy = "submittedBy"

const maxSubmitter = 256

// CleanSubmitter returns a stated name as a record keeps it: one line of up to 256 bytes.
func CleanSubmitter(stated string) string {
	line := strings.Join(strings.FieldsFunc(stated, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	return strings.TrimSpace(strings.ToValidUTF8(line[:min(len(line), maxSubmitter)], ""))
}

// localUser is this process's account and machine, as far as they have names.
var localUser = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	if account, err := user.Current(); err == nil {
		return account.Username + "@" + host
	}
	return host
})

// ForQueue returns a publisher that sends requests and actions to a restricted queue's topic.
// For no queue it sends them to the shared one.
func (p *Publisher) ForQueue(queue string) *Publisher {
	return &Publisher{clients: p.clients, queue: queue}
}

// publishRequest publishes a request, or an action on a job.
func (p *Publisher) publishRequest(ctx context.Context, body []byte, attributes map[string]string) error {
	attributes[AttrSubmittedBy] = p.sender()
	return p.publish(ctx, gcp.RequestsTopic(p.queue), body, attributes)
}

// sender is the name that this process gives for itself.
func (p *Publisher) sender() string {
	if stated := p.clients.Settings.Submitter; stated != "" {
		return CleanSubmitter(stated)
	}
	return CleanSubmitter(localUser())
}
