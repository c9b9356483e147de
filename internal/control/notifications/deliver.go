package notifications

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/chutejobs/chute/internal/spec/config"
)

// MaxCalls bounds one instance's calls to one entry, so that an address that hangs cannot fill the function.
const MaxCalls = 4

const callTimeout = 10 * time.Second

var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Deliver makes one try at sending an event to an entry's address. An error asks for another, and never holds the address.
func (n *Notifier) Deliver(ctx context.Context, name string, event []byte) error {
	if err := n.deliver(ctx, name, event); err != nil {
		return fmt.Errorf("notify %s: %w", name, err)
	}
	return nil
}

func (n *Notifier) deliver(ctx context.Context, name string, event []byte) error {
	i := slices.IndexFunc(n.Entries, func(entry config.Notify) bool { return entry.Name == name })
	if i < 0 {
		return errors.New("the configuration has no such entry")
	}
	entry := n.Entries[i]
	address, err := n.Address(entry)
	if err != nil {
		return err
	}
	lines, err := describe(event)
	if err != nil {
		return err
	}
	if n.LoopbackOnly && !isLoopback(address.Hostname()) {
		n.Log.InfoContext(ctx, "not sent to "+name+", whose address is not on this machine: "+strings.Join(lines, " | "))
		return nil
	}
	if !n.startCall(name) {
		return fmt.Errorf("%d calls are in progress already", MaxCalls)
	}
	defer n.endCall(name)
	if entry.Format == config.FormatSlack {
		return post(ctx, address, "application/json", slackBody(lines))
	}
	return post(ctx, address, "application/cloudevents+json", event)
}

// Address returns where an entry's messages go. A secret is read each time, so a new version needs no deployment.
func (n *Notifier) Address(entry config.Notify) (*url.URL, error) {
	if entry.URLSecret == "" {
		return config.ParseAddress(entry.URL)
	}
	content, err := os.ReadFile(n.SecretFile(entry.URLSecret))
	if err != nil {
		return nil, fmt.Errorf("read the secret %s: %w", entry.URLSecret, err)
	}
	address, err := config.ParseAddress(strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("the secret %s %w", entry.URLSecret, err)
	}
	return address, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (n *Notifier) startCall(entry string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.calls[entry] >= MaxCalls {
		return false
	}
	if n.calls == nil {
		n.calls = map[string]int{}
	}
	n.calls[entry]++
	return true
}

func (n *Notifier) endCall(entry string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls[entry]--
}

// post reads only the number of the answer's status, since the rest could repeat the address.
func post(ctx context.Context, address *url.URL, contentType string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header.Set("Content-Type", contentType)
	answer, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer answer.Body.Close()
	switch answer.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("the address answered %d, and redirects are not followed", answer.StatusCode)
	default:
		return fmt.Errorf("the address answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
}

// withoutAddress names only the kind of a failure, since the network's errors quote the address or its host.
func withoutAddress(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the address did not answer within %s", callTimeout)
	case unresolved:
		return errors.New("the address's host was not found")
	case untrusted:
		return errors.New("the address's certificate is not valid")
	case fromSystem:
		return fmt.Errorf("call the address: %w", errno)
	default:
		return errors.New("the call ended without an HTTP answer")
	}
}
