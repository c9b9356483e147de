package objects

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"cloud.google.com/go/compute/metadata"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/oauth2"
)

// awaitCredentials is for a new pod, whose metadata server may refuse it at first.
func awaitCredentials(ctx context.Context) (oauth2.TokenSource, error) {
	first, err := backoff.Retry(ctx, machineTokens{ctx}.Token,
		backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		return nil, fmt.Errorf("get the service account's credentials: %w", err)
	}
	// The last reports are written after the context has ended.
	return oauth2.ReuseTokenSourceWithExpiry(first, machineTokens{context.WithoutCancel(ctx)}, time.Minute), nil
}

// machineTokens asks the metadata server. Google's own sources first ask whether there is one, and keep a "no" for good.
type machineTokens struct{ ctx context.Context }

func (m machineTokens) Token() (*oauth2.Token, error) {
	answer, err := metadata.GetWithContext(m.ctx, "instance/service-accounts/default/token")
	if err != nil {
		return nil, err
	}
	var token oauth2.Token
	if err := json.Unmarshal([]byte(answer), &token); err != nil {
		return nil, fmt.Errorf("the metadata server's answer is not a token: %w", err)
	}
	token.Expiry = time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)
	return &token, nil
}
