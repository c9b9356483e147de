// Package config parses and validates chute.yaml, the operator's configuration.
package config

import (
	"cmp"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// DefaultInstallation is the installation of a configuration that names none.
const DefaultInstallation = "chute"

// Config says where an installation runs jobs, and which uploads start them.
type Config struct {
	// The prefix of topics, functions and the database. The default is "chute".
	Installation string `json:"installation,omitempty"`
	// The places where jobs run, in order of preference.
	Targets []Target `json:"targets,omitempty"`
	// Rules that start a job for each uploaded object that they match.
	Rules []Rule `json:"rules,omitempty"`
	// Schedules that start a job at set times.
	Schedules []Schedule `json:"schedules,omitempty"`

	// The bound on job files in the inbox.
	JobFiles JobFiles `json:"jobFiles,omitzero"`
	// Queues that requests can name. The queue "default" always exists.
	Queues map[string]Queue `json:"queues,omitempty"`
	// Sizes that requests can name. One with a built-in name changes that size.
	Sizes map[string]Size `json:"sizes,omitempty"`
	// Secrets that requests can name, with where each backend keeps them.
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// The requester-pays buckets that jobs may use, each with the id or number of the project that pays.
	RequesterPays map[string]string `json:"requesterPays,omitempty"`
	// Machine types to add to the catalogue, or to take the place of those with the same names.
	Machines map[string]Machine `json:"machines,omitempty"`
	// Addresses that are told when jobs end, or a budget runs low.
	Notify []Notify `json:"notify,omitempty"`
	// How long a job's record is kept after its end: from 7d to 365d. The default is 30d.
	Retention api.Duration `json:"retention,omitempty"`
	// What requests may ask for. Without it, only IAM limits a job.
	Policy Policy `json:"policy,omitzero"`

	// Agent says where jobs find the agent. It comes from the installation, and not from the file. It is
	// a function so that `chute dev` can wait to install the agent until a job needs it.
	Agent func() (job.Agent, error) `json:"-"`
	// At is where the configuration was written.
	At document.Position `json:"-"`
}

// Parse reads a configuration in YAML or JSON and applies its defaults; filename
// is only for messages. An empty file is valid. An error is a [document.Errors].
func Parse(filename string, data []byte) (*Config, error) {
	c, errs := document.Decode[Config](filename, data)
	c.Installation = cmp.Or(c.Installation, DefaultInstallation)
	c.validate(&errs)
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return &c, nil
}

// WithLocalTarget returns a copy that has the target "local" if c has no target.
func (c *Config) WithLocalTarget() *Config {
	local := *c
	if len(local.Targets) == 0 {
		local.Targets = localTargets()
	}
	return &local
}

// TargetsFor returns the targets that a request may use, in order of
// preference, and adds to errs each one that it names and may not use.
func (c *Config) TargetsFor(req request.Request, errs *document.Errors) []Target {
	at := req.At.Field("targets")
	if len(c.Targets) == 0 {
		errs.Add(at, "the configuration has no target to run this job on")
	}
	name := cmp.Or(req.Queue, api.DefaultQueue)
	errs.Check(req.At.Field("queue"), checkExists("queue", name, c.QueueNames()))
	allowed, absence := c.Targets, "there is no target"
	if own := c.Queues[name].Targets; len(own) > 0 {
		allowed, absence = choose(allowed, own, absence, at, errs), "the queue "+name+" has no target"
	}
	return choose(allowed, req.Targets, absence, at, errs)
}

// choose returns the wanted targets in the order given, or all if none is named.
func choose(all []Target, wanted []string, absence string, at document.Position, errs *document.Errors) (chosen []Target) {
	if len(wanted) == 0 {
		return all
	}
	var names []string
	for _, target := range all {
		names = append(names, target.Name)
	}
	for i, name := range wanted {
		if found := slices.Index(names, name); found >= 0 {
			chosen = append(chosen, all[found])
		} else {
			errs.Add(at.Index(i), "%s %s; %s", absence, document.Quote(name), document.Suggest(name, names))
		}
	}
	return chosen
}
