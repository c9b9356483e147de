package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// The forms that names take, which the JSON Schema states too.
const (
	// InstallationPattern leaves room for a suffix in a service account's 30 characters.
	InstallationPattern = `^[a-z](?:[a-z0-9-]{0,18}[a-z0-9])?$`
	// NamePattern is the form of a target's or a rule's name.
	NamePattern = `^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`
)

var (
	installationForm = regexp.MustCompile(InstallationPattern)
	nameForm         = regexp.MustCompile(NamePattern)
	// An id with a domain is left out, since its colon cannot be in a mount's options.
	billingProjectForm = regexp.MustCompile(`^(?:[a-z][a-z0-9-]{4,28}[a-z0-9]|[0-9]{1,20})$`)
)

func (c *Config) validate(errs *document.Errors) {
	errs.Check(c.At.Field("installation"), checkInstallation(c.Installation))
	targets := Names{}
	for i, target := range c.Targets {
		at := c.At.Field("targets").Index(i)
		errs.Check(at.Field("name"), targets.Claim(target.Name))
		target.validate(at, errs)
	}
	c.validateCatalog(errs)
	c.validateQueues(errs)
	c.validateCosts(errs)
	c.validateRequesterPays(errs)
	c.validateNotify(errs)
	c.Policy.validate(c.At.Field("policy"), errs)
	checkMaxPerHour(c.JobFiles.MaxPerHour, c.At.Field("jobFiles"), errs)
	c.validateSchedules(errs)
	rules := Names{}
	for i, rule := range c.Rules {
		at := c.At.Field("rules").Index(i)
		errs.Check(at.Field("name"), rules.Claim(rule.Name))
		rule.Job.At = at.Field("job") // A job that was left out has no position yet.
		rule.validate(at, errs)
		c.checkTargetsOf(rule.Job, errs)
	}
}

// checkTargetsOf checks the queue and the targets that a job names or, in a pipeline, each step.
func (c *Config) checkTargetsOf(job request.Request, errs *document.Errors) {
	for _, template := range job.Templates() {
		c.WithLocalTarget().TargetsFor(template, errs)
	}
}

func (c *Config) validateRequesterPays(errs *document.Errors) {
	for _, bucket := range slices.Sorted(maps.Keys(c.RequesterPays)) {
		at, project := c.At.Field("requesterPays").Field(bucket), c.RequesterPays[bucket]
		errs.Check(at, request.CheckBucket(bucket))
		if !billingProjectForm.MatchString(project) {
			errs.Add(at, "%s must be a project's number, or an id of 6 to 30 lower-case letters, digits and dashes",
				document.Quote(project))
		}
	}
}

func checkInstallation(name string) error {
	switch {
	case !installationForm.MatchString(name):
		return fmt.Errorf("%s must be up to 20 lower-case letters, digits and inner dashes, starting with a letter",
			document.Quote(name))
	case strings.HasPrefix(name, "goog"):
		return errors.New("must not start with `goog`, which Pub/Sub reserves")
	}
	return nil
}

// Names holds the names in use in one list.
type Names map[string]bool

// Claim adds a name, or says why it cannot be used.
func (n Names) Claim(name string) error {
	switch {
	case name == "":
		return errors.New("is required")
	case !nameForm.MatchString(name):
		return fmt.Errorf("%s must be up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit",
			document.Quote(name))
	case n[name]:
		return fmt.Errorf("%s is used twice; rename one of the two", document.Quote(name))
	}
	n[name] = true
	return nil
}

// checkExists refuses a name that the configuration does not define, and suggests one that it does.
func checkExists(kind, name string, defined []string) error {
	if slices.Contains(defined, name) {
		return nil
	}
	return fmt.Errorf("there is no %s %s; %s", kind, document.Quote(name), document.Suggest(name, defined))
}
