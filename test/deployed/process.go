package deployed

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/ports"
)

// Function is one function, in a process of its own. Its methods may be called from any goroutine.
type Function struct {
	// Log holds the output of all its processes so far.
	Log *harness.Buffer
	// URL stays the same when the process is replaced. It answers 503 while there is none.
	URL string

	binary string
	env    []string
	proxy  atomic.Pointer[httputil.ReverseProxy]

	mu      sync.Mutex
	process *os.Process
	exited  chan struct{}
}

// Start starts a process unless one runs, and returns once it serves.
func (f *Function) Start() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process != nil {
		return nil
	}
	// The framework takes a port and not a listener, and another program can get the port first.
	var err error
	for range 3 {
		if err = f.launch(); err == nil {
			return nil
		}
	}
	return fmt.Errorf("start the function: %w\n%s", err, f.Log.Tail())
}

// Command returns a further process of the function, not yet started.
func (f *Function) Command(port int) *exec.Cmd {
	cmd := exec.Command(f.binary)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{"PORT=" + strconv.Itoa(port)}, f.env...), f.Log, f.Log
	return cmd
}

func (f *Function) launch() error {
	addr, err := ports.Free()
	if err != nil {
		return err
	}
	cmd := f.Command(addr.Port)
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }() // It ends only by a kill or a failure.
	for pauses := (backoff.ExponentialBackOff{InitialInterval: 5 * time.Millisecond, Multiplier: 1.5, MaxInterval: time.Second}); ; {
		select {
		case <-exited:
			return fmt.Errorf("it ended with %s", cmd.ProcessState)
		case <-time.After(pauses.NextBackOff()):
		}
		if conn, err := net.Dial("tcp", addr.String()); err == nil {
			f.process, f.exited = cmd.Process, exited
			f.proxy.Store(newProxy(addr.String()))
			return conn.Close()
		}
	}
}

func newProxy(addr string) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL = &url.URL{Scheme: "http", Host: addr, Path: "/"} },
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		},
	}
}

// Kill ends the process with SIGKILL, if there is one, and returns once it is gone.
func (f *Function) Kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process == nil {
		return
	}
	f.proxy.Store(nil)
	_ = f.process.Kill() // It fails only if the process has ended.
	<-f.exited
	f.process = nil
}

// Process returns the current process, for signals and measurements. It is nil after Kill.
func (f *Function) Process() *os.Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.process
}

// ServeHTTP plays Cloud Run's front end.
func (f *Function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if proxy := f.proxy.Load(); proxy != nil {
		proxy.ServeHTTP(w, r)
		return
	}
	http.Error(w, "the function has no instance", http.StatusServiceUnavailable)
}
