package objects

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

func TestANewPodWaitsForItsCredentialsAndKeepsThem(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 || r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, `{"access_token":"granted","expires_in":3599,"token_type":"Bearer"}`)
	}))
	defer server.Close()
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())

	tokens, err := awaitCredentials(t.Context())
	expect.NoError(t, err)
	token, err := tokens.Token()
	expect.NoError(t, err)
	expect.Equal(t, "token", token.AccessToken, "granted")
	expect.Equal(t, "calls", calls.Load(), 2)
}
