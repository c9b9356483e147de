package dev

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/internal/ui/console"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	// faultsPath takes a localbatch.Fault as JSON, by POST.
	faultsPath = "/faults"
	// pubSubPath is the root of Pub/Sub's REST API.
	pubSubPath = "/pubsub"
)

func (in *Installation) startControl(context.Context) error {
	listener, err := loopback.ListenAt(in.lastPorts.Console)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/", console.New(remote.New(in.App.Clients)))
	routes.HandleFunc("POST "+faultsPath, in.injectFault)
	routes.Handle(pubSubPath+"/", http.StripPrefix(pubSubPath, in.PubSub.REST()))
	server := &http.Server{Handler: loopback.Guard(routes), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // Ends with the listener, which only Close closes.
	in.onClose(server.Close)
	in.URL = "http://" + listener.Addr().String()
	return nil
}

func (in *Installation) injectFault(w http.ResponseWriter, r *http.Request) {
	var fault localbatch.Fault
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<10)).Decode(&fault)
	if err == nil {
		err = in.Batch.Inject(fault)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// SendFault hands a fault to the installation at url.
func SendFault(ctx context.Context, url string, fault localbatch.Fault) error {
	body, err := json.Marshal(fault)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+faultsPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNoContent {
		return nil
	}
	refusal, err := io.ReadAll(reply.Body)
	return errors.Join(errors.New(strings.TrimSpace(string(refusal))), err)
}
