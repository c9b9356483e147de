package batch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Config is the Google Batch service of one region.
type Config struct {
	// The region, such as us-central1.
	Region string `json:"region" jsonschema:"required"`
	// The zones of that region in which machines may start, such as us-central1-a. The default is all.
	Locations []string `json:"locations,omitempty"`
	// The machines' network, as projects/P/global/networks/N.
	Network string `json:"network,omitempty"`
	// The machines' subnetwork, as projects/P/regions/R/subnetworks/S.
	Subnetwork string `json:"subnetwork,omitempty"`
	// Gives machines no external address. It needs network and subnetwork.
	NoExternalAddress bool `json:"noExternalAddress,omitempty"`
	// The e-mail address of the account that jobs run as. The default is the installation's own for workloads.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Further options for `docker run`.
	ContainerOptions string `json:"containerOptions,omitempty"`
	// The machines' network tags, by which firewall rules and routes select them.
	NetworkTags []string `json:"networkTags,omitempty"`
	// The machines' image: batch-cos, batch-debian, batch-hpc-rocky, projects/P/global/images/I or
	// projects/P/global/images/family/F. The default is Batch's choice.
	BootImage string `json:"bootImage,omitempty"`
	// Further gcsfuse options for every bucket, such as metadata-cache-ttl-secs=600.
	MountOptions []string `json:"mountOptions,omitempty"`
}

// RegionPattern is the form of a Google Cloud region.
const RegionPattern = `^[a-z]+(?:-[a-z]+)+[0-9]+$`

var (
	regionForm     = regexp.MustCompile(RegionPattern)
	networkForm    = regexp.MustCompile(`^projects/[^/]+/global/networks/[a-z0-9-]+$`)
	subnetworkForm = regexp.MustCompile(`^projects/[^/]+/regions/[a-z0-9-]+/subnetworks/[a-z0-9-]+$`)
	accountForm    = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.gserviceaccount\.com$`)
	networkTagForm = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	bootImageForm  = regexp.MustCompile(
		`^(batch-(cos|debian|hpc-rocky)|projects/[a-z0-9:.-]+/global/images/(family/)?[a-z][a-z0-9-]{0,62})$`)
	mountOptionForm = regexp.MustCompile(`^[a-z][a-z0-9-]*=[\w./-]+$`)
)

// Kind implements config.TargetSettings.
func (*Config) Kind() string { return Name }

// AnchorPaths has nothing to do.
func (*Config) AnchorPaths(string) {}

// CheckDeployable refuses nothing.
func (*Config) CheckDeployable() error { return nil }

// HasNodes is false, since Batch makes machines as they are needed.
func (*Config) HasNodes() bool { return false }

// GoogleAccount implements config.TargetSettings.
func (c *Config) GoogleAccount() string { return c.ServiceAccount }

// reservedMountOptions decide what a mount shows and who may write to it, or would keep it from starting.
var reservedMountOptions = []string{
	"o", "ro", "rw", "only-dir", "config-file", "implicit-dirs", "file-mode", "dir-mode",
	"foreground", "help", "version",
}

// gcsfuseOptions returns MountOptions as NAME=VALUE, however they were typed.
// Each gets a value, since a flag without one could take the next flag, such as -o ro, for its own.
func (c *Config) gcsfuseOptions() []string {
	var options []string
	for _, typed := range c.MountOptions {
		option := strings.Join(strings.Fields(strings.TrimLeft(typed, "- ")), "=")
		if !strings.Contains(option, "=") {
			option += "=true"
		}
		options = append(options, option)
	}
	return options
}

// Validate implements config.TargetSettings.
func (c *Config) Validate(at document.Position, errs *document.Errors) {
	if !regionForm.MatchString(c.Region) {
		errs.Add(at.Field("region"), "must be a region, such as us-central1, not %s", document.Quote(c.Region))
	}
	for i, location := range c.Locations {
		if !strings.HasPrefix(strings.TrimPrefix(location, "zones/"), c.Region+"-") &&
			strings.TrimPrefix(location, "regions/") != c.Region {
			errs.Add(at.Field("locations").Index(i),
				"must be a zone of the region, such as %s-a, not %s", c.Region, document.Quote(location))
		}
	}
	errs.Check(at.Field("network"), config.CheckForm(c.Network, networkForm, "projects/P/global/networks/N"))
	errs.Check(at.Field("subnetwork"), config.CheckForm(c.Subnetwork, subnetworkForm, "projects/P/regions/R/subnetworks/S"))
	const account = "NAME@PROJECT.iam.gserviceaccount.com"
	errs.Check(at.Field("serviceAccount"), config.CheckForm(c.ServiceAccount, accountForm, account))
	if c.NoExternalAddress && (c.Network == "" || c.Subnetwork == "") {
		errs.Add(at.Field("noExternalAddress"), "needs `network` and `subnetwork`")
	}
	const images = "batch-cos, batch-debian, batch-hpc-rocky or projects/P/global/images/[family/]NAME"
	errs.Check(at.Field("bootImage"), config.CheckForm(c.BootImage, bootImageForm, images))
	c.validateNetworkTags(at.Field("networkTags"), errs)
	c.validateMountOptions(at.Field("mountOptions"), errs)
}

func (c *Config) validateNetworkTags(at document.Position, errs *document.Errors) {
	const mostTags = 64
	if len(c.NetworkTags) > mostTags {
		errs.Add(at, "has %d tags, and a machine takes at most %d", len(c.NetworkTags), mostTags)
		return
	}
	for i, tag := range c.NetworkTags {
		switch {
		case !networkTagForm.MatchString(tag):
			errs.Add(at.Index(i), "must be up to 63 lower-case letters, digits and inner hyphens, "+
				"starting with a letter, not %s", document.Quote(tag))
		case slices.Contains(c.NetworkTags[:i], tag):
			errs.Add(at.Index(i), "%s is listed twice", document.Quote(tag))
		}
	}
}

func (c *Config) validateMountOptions(at document.Position, errs *document.Errors) {
	for i, option := range c.gcsfuseOptions() {
		name, _, _ := strings.Cut(option, "=")
		switch typed := document.Quote(c.MountOptions[i]); {
		case slices.Contains(reservedMountOptions, name):
			errs.Add(at.Index(i),
				"%s cannot be set: Chute decides what a mount shows and whether it is read-only", typed)
		case !mountOptionForm.MatchString(option):
			errs.Add(at.Index(i), "must be one gcsfuse option, such as metadata-cache-ttl-secs=600, not %s", typed)
		}
	}
}
