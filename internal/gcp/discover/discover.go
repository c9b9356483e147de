// Package discover finds the installation that a person means: a deployment, or a running `chute dev`.
// The command line and package client share it.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chutejobs/chute/internal/gcp"
)

// ErrNoInstallation means that no project is named, and no `chute dev` is running.
var ErrNoInstallation = errors.New("there is no installation to talk to: start `chute dev` in this folder or above it, " +
	"or name a deployment with --project or CHUTE_PROJECT")

// ErrCredentials means that Google's clients could not be made for a deployment.
var ErrCredentials = errors.New("cannot use your Google credentials")

// Options are what is known of the installation.
type Options struct {
	// Env holds the environment variables.
	Env map[string]string
	// Project and Installation override the environment, unless they are empty.
	Project, Installation string
	// DevDir is the data folder of `chute dev`. Empty means the nearest DefaultDevDir, here or above.
	DevDir string
}

// Environment returns Env, or the variables of a running `chute dev` if no other project is named.
func (o Options) Environment() (map[string]string, error) {
	if o.Env["CHUTE_PROJECT"] != "" || o.Project != "" && o.Project != DevProject {
		return o.Env, nil
	}
	local, err := DevEnvironment(cmp.Or(o.DevDir, nearestDevDir()))
	if errors.Is(err, ErrDevNotRunning) {
		return nil, ErrNoInstallation
	}
	return local, err
}

// Settings returns the installation's settings. It calls no service.
func (o Options) Settings() (gcp.Settings, error) {
	environment, err := o.Environment()
	if err != nil {
		return gcp.Settings{}, err
	}
	settings, err := gcp.ReadSettings(environment)
	settings.Submitter = o.Env["CHUTE_SUBMITTER"] // The variables of `chute dev` do not have it.
	return settings.Override(o.Project, o.Installation), err
}

// Connect finds the installation and makes its clients, which the caller closes.
func (o Options) Connect(ctx context.Context) (*gcp.Clients, error) {
	settings, err := o.Settings()
	if err != nil {
		return nil, err
	}
	if err := checkDev(ctx, settings); err != nil {
		return nil, err
	}
	if err := settings.Check(); err != nil {
		return nil, err
	}
	clients, err := gcp.Connect(ctx, settings)
	if err != nil && !settings.IsLocal() {
		return nil, fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	return clients, err
}
