package config

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// OnBudget is the value of `on` that asks for budget warnings. The others are final states, in lower case.
const OnBudget = "budget"

// The formats of a notification.
const (
	FormatCloudEvent = "cloudevent"
	FormatSlack      = "slack"
)

// maxDigest is well within the seven days for which Pub/Sub keeps the events that wait.
const maxDigest = 24 * time.Hour

var secretIDForm = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)

// Notify sends a message to one address when jobs end, or a budget runs low.
type Notify struct {
	// The entry's name, which is part of its subscriptions' names.
	Name string `json:"name" jsonschema:"required"`
	// What to send: any of failed, rejected, succeeded, cancelled and budget.
	On []string `json:"on" jsonschema:"required"`
	// Only the jobs, or the budget, of this queue.
	Queue string `json:"queue,omitempty"`
	// Only the jobs that this rule started.
	Rule string `json:"rule,omitempty"`
	// Only the jobs that have all of these labels.
	Labels map[string]string `json:"labels,omitempty"`
	// The address to POST to. Every viewer can read it. It excludes urlSecret.
	URL string `json:"url,omitempty"`
	// The name of a secret that holds the address, in the Secret Manager of the installation's project.
	URLSecret string `json:"urlSecret,omitempty"`
	// The form of a message: cloudevent, the default, or slack.
	Format string `json:"format,omitempty"`
	// Sends at most one message about jobs in this time, with counts.
	Digest api.Duration `json:"digest,omitempty"`
}

// ParseAddress reads the address of a notification. Its errors do not repeat the text, which may be a secret.
func ParseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return nil, errors.New("must be an address such as https://ops.example.com/hooks/chute")
	}
	return address, nil
}

func (c *Config) validateNotify(errs *document.Errors) {
	names, rules := Names{}, []string{}
	for _, rule := range c.Rules {
		rules = append(rules, rule.Name)
	}
	for i, entry := range c.Notify {
		at := c.At.Field("notify").Index(i)
		errs.Check(at.Field("name"), names.Claim(entry.Name))
		entry.validate(at, errs)
		if entry.Queue != "" {
			errs.Check(at.Field("queue"), checkExists("queue", entry.Queue, c.QueueNames()))
		}
		if entry.Rule != "" {
			errs.Check(at.Field("rule"), checkExists("rule", entry.Rule, rules))
		}
	}
}

func (n Notify) validate(at document.Position, errs *document.Errors) {
	if len(n.On) == 0 || slices.Contains(n.On, "") {
		errs.Add(at.Field("on"), "must say what to send, such as [failed, rejected]")
	}
	occasions := []string{"failed", "rejected", "succeeded", "cancelled", OnBudget}
	for i, occasion := range n.On {
		request.CheckChoice(occasion, occasions, at.Field("on").Index(i), errs)
	}
	request.CheckDistinct(n.On, at.Field("on"), errs)
	request.CheckChoice(n.Format, []string{FormatCloudEvent, FormatSlack}, at.Field("format"), errs)
	for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
		errs.Check(at.Field("labels").Field(key), request.CheckLabel(key, n.Labels[key]))
	}
	if time.Duration(n.Digest) > maxDigest {
		errs.Add(at.Field("digest"), "must be at most 1d")
	}
	switch {
	case (n.URL == "") == (n.URLSecret == ""):
		errs.Add(at, "needs either `url` or `urlSecret`")
	case n.URL != "":
		errs.Check(at.Field("url"), checkPublicAddress(n.URL))
	case !secretIDForm.MatchString(n.URLSecret):
		// It is not quoted, since a likely slip is to paste the address itself.
		errs.Add(at.Field("urlSecret"), "must be a secret's name in Secret Manager: letters, digits, dashes and underscores")
	}
}

func checkPublicAddress(text string) error {
	address, err := ParseAddress(text)
	if err == nil && address.User != nil {
		return errors.New("holds credentials, which every viewer could read; keep the address in a secret, and use `urlSecret`")
	}
	return err
}
