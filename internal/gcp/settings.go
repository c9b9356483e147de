// Package gcp knows the names of an installation's resources, and connects
// Google's clients to them: in Google Cloud, or on this machine.
package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
)

// The topics of an installation, without its prefix.
const (
	Requests    = "requests"
	Uploads     = "uploads"
	Batch       = "batch"
	Wake        = "wake"
	Sweep       = "sweep"
	Completions = "completions"
	DeadLetters = "dead-letters"
)

// Topics lists every topic of an installation.
func Topics() []string {
	return []string{Requests, Uploads, Batch, Wake, Sweep, Completions, DeadLetters}
}

// Settings say which installation to talk to.
type Settings struct {
	Project      string `env:"CHUTE_PROJECT"`
	Installation string `env:"CHUTE_INSTALLATION" envDefault:"chute"`
	// Inbox is the bucket whose job files are requests.
	Inbox string `env:"CHUTE_INBOX"`
	// ConfigFile is the path of chute.yaml.
	ConfigFile string `env:"CHUTE_CONFIG"`
	// WorkloadAccount is the service account of Batch jobs whose target names none.
	WorkloadAccount string `env:"CHUTE_WORKLOAD_ACCOUNT"`
	// SmokeBucket is where the jobs of `chute doctor --smoke` write. Empty means the inbox.
	SmokeBucket string `env:"CHUTE_SMOKE_BUCKET"`
	// Submitter is the name that requests are sent under. Empty means this account and machine.
	Submitter string `env:"CHUTE_SUBMITTER"`
	// Work is the work bucket, if it does not have the usual name. Read it through WorkBucket.
	Work      string `env:"CHUTE_WORK_BUCKET"`
	Agent     AgentObjects
	Emulators Emulators
}

// Emulators are the addresses of stand-ins for Google's services. Either all
// are set or none is, so that a local run can never reach half-way into a real project.
type Emulators struct {
	PubSub    string `env:"PUBSUB_EMULATOR_HOST"`
	Storage   string `env:"STORAGE_EMULATOR_HOST"`
	Firestore string `env:"FIRESTORE_EMULATOR_HOST"`
	Batch     string `env:"CHUTE_BATCH_EMULATOR_HOST"`
	Logging   string `env:"CHUTE_LOGGING_EMULATOR_HOST"`
}

// ReadSettings takes the settings from environment variables.
func ReadSettings(environment map[string]string) (Settings, error) {
	return env.ParseAsWithOptions[Settings](env.Options{Environment: environment})
}

// Environment is the reverse of ReadSettings. It adds the names that follow
// from the settings, for programs that use Google's clients directly.
func (s Settings) Environment() map[string]string {
	variables := s.Emulators.environment()
	maps.Copy(variables, map[string]string{
		"CHUTE_PROJECT":           s.Project,
		"CHUTE_INSTALLATION":      s.Installation,
		"CHUTE_INBOX":             s.Inbox,
		"CHUTE_CONFIG":            s.ConfigFile,
		"CHUTE_WORKLOAD_ACCOUNT":  s.WorkloadAccount,
		"CHUTE_SMOKE_BUCKET":      s.SmokeBucket,
		"CHUTE_WORK_BUCKET":       s.Work,
		"CHUTE_AGENT_AMD64":       s.Agent.AMD64,
		"CHUTE_AGENT_ARM64":       s.Agent.ARM64,
		"CHUTE_DATABASE":          s.Database(),
		"CHUTE_REQUESTS_TOPIC":    s.TopicID(Requests),
		"CHUTE_COMPLETIONS_TOPIC": s.TopicID(Completions),
	})
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables
}

func (e Emulators) environment() map[string]string {
	return map[string]string{
		"PUBSUB_EMULATOR_HOST":        e.PubSub,
		"STORAGE_EMULATOR_HOST":       e.Storage,
		"FIRESTORE_EMULATOR_HOST":     e.Firestore,
		"CHUTE_BATCH_EMULATOR_HOST":   e.Batch,
		"CHUTE_LOGGING_EMULATOR_HOST": e.Logging,
	}
}

// Check refuses settings that name no installation, or only part of a local one.
func (s Settings) Check() error {
	if s.Project == "" {
		return errors.New("CHUTE_PROJECT is not set")
	}
	var unset []string
	for name, value := range s.Emulators.environment() {
		if value == "" {
			unset = append(unset, name)
		}
	}
	if len(unset) > 0 && s.IsLocal() {
		slices.Sort(unset)
		return fmt.Errorf("some emulator addresses are set, but not %s; set all of them or none", strings.Join(unset, ", "))
	}
	return nil
}

// IsLocal reports whether the installation runs on stand-ins.
func (s Settings) IsLocal() bool { return s.Emulators != (Emulators{}) }

// TopicID returns the short id of one of the installation's topics.
func (s Settings) TopicID(topic string) string { return s.Installation + "-" + topic }

// TopicName returns the full name of one of the installation's topics.
func (s Settings) TopicName(topic string) string {
	return "projects/" + s.Project + "/topics/" + s.TopicID(topic)
}

// SubscriptionName returns the full name of the installation's own subscription to one of its topics.
func (s Settings) SubscriptionName(topic string) string {
	return "projects/" + s.Project + "/subscriptions/" + s.TopicID(topic)
}

// Database returns the id of the installation's Firestore database.
func (s Settings) Database() string { return s.Installation + "-jobs" }

// DefaultInbox returns the name of the inbox that a deployment makes unless it is given one.
func (s Settings) DefaultInbox() string { return s.Project + "-" + s.Installation + "-inbox" }

// EventSource is the ce-source of the installation's completion events.
func (s Settings) EventSource() string {
	return "//chute/projects/" + s.Project + "/installations/" + s.Installation
}

// Override returns s with the project and installation replaced, where those are given.
func (s Settings) Override(project, installation string) Settings {
	s.Project, s.Installation = cmp.Or(project, s.Project), cmp.Or(installation, s.Installation)
	return s
}
