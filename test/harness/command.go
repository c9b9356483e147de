package harness

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/internal/ui/cli"
)

// Output is what a command left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Command runs chute with these variables and no others.
func Command(tb testing.TB, env map[string]string, args ...string) Output {
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	var stdout, stderr Buffer
	code := cli.Run(ctx, args, cli.Terminal{In: strings.NewReader(""), Out: &stdout, Err: &stderr, Env: env})
	return Output{stdout.String(), stderr.String(), code}
}

// Try runs chute against the installation, and checks its exit code.
func (c *Chute) Try(code int, args ...string) Output {
	c.tb.Helper()
	out := Command(c.tb, c.Env, args...)
	if out.Code != code {
		c.tb.Fatalf("chute %s: exit code %d, want %d\n%s%s", strings.Join(args, " "), out.Code, code, out.Stdout, out.Stderr)
	}
	return out
}

// Run runs a command that must succeed, and returns its standard output without the last line break.
func (c *Chute) Run(args ...string) string {
	c.tb.Helper()
	return strings.TrimSuffix(c.Try(0, args...).Stdout, "\n")
}

// Decode reads a JSON document.
func Decode[T any](tb testing.TB, text string) (value T) {
	tb.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		tb.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// Buffer collects text from several goroutines.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Tail returns as much of the end as is worth reading in a failure.
func (b *Buffer) Tail() string {
	text := b.String()
	return text[max(0, len(text)-6000):]
}
