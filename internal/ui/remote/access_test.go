package remote

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

func TestAPublishThatIAMRefusesSaysWhatToAskFor(t *testing.T) {
	t.Parallel()
	cloud := &gcp.Clients{Settings: gcp.Settings{Installation: "chute"}}
	c := &Client{Cloud: cloud, events: topics.NewPublisher(cloud)}
	err := c.send("web", func(*topics.Publisher) error {
		return fmt.Errorf("publish: %w", status.Error(codes.PermissionDenied, "User not authorized to perform this action."))
	})
	if !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), "chute-requests.web; ask an operator") {
		t.Errorf("got %v", err)
	}
}
