package dev

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const portsFile = "ports.json"

// ports has the port of each service, so that a shell or a browser that knows the last run also finds the next.
type ports struct {
	PubSub    int `json:"pubsub"`
	Storage   int `json:"storage"`
	Firestore int `json:"firestore"`
	Batch     int `json:"batch"`
	Logging   int `json:"logging"`
	Console   int `json:"console"`
}

// recallPorts does without a file that is missing or damaged: any free ports will do.
func (in *Installation) recallPorts(context.Context) error {
	if text, err := os.ReadFile(in.path(portsFile)); err == nil {
		_ = json.Unmarshal(text, &in.lastPorts)
	}
	return nil
}

func (in *Installation) savePorts(context.Context) error {
	at := in.Settings.Emulators
	text, err := json.Marshal(ports{
		portOf(at.PubSub), portOf(at.Storage), portOf(at.Firestore), portOf(at.Batch), portOf(at.Logging), portOf(in.URL),
	})
	if err != nil {
		return err
	}
	return renameio.WriteFile(in.path(portsFile), text, 0o600)
}

// portOf is zero for an address without one.
func portOf(address string) int {
	port, _ := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
	return port
}
