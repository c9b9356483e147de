package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/timetable"
)

// Overlap says what a schedule does at a tick while its last job has not ended.
type Overlap string

// The choices.
const (
	OverlapSkip  Overlap = "skip"
	OverlapAllow Overlap = "allow"
)

// Schedule starts a job at set times.
type Schedule struct {
	// The schedule's name, and the default name of its jobs.
	Name string `json:"name" jsonschema:"required"`
	// The minute, hour, day, month and weekday, such as "0 2 * * *".
	Cron string `json:"cron" jsonschema:"required"`
	// The zone whose clocks the times are read from, such as Europe/Berlin. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// What to do at a tick while the last job has not ended. The default is skip.
	Overlap Overlap `json:"overlap,omitempty" jsonschema:"enum=skip,enum=allow"`
	// The request to run. It has no key.
	Job request.Request `json:"job" jsonschema:"required"`
}

// Schedule returns the schedule with a name.
func (c *Config) Schedule(name string) (Schedule, error) {
	var names []string
	for _, s := range c.Schedules {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	if len(names) == 0 {
		return Schedule{}, fmt.Errorf("there is no schedule %s; the configuration has none", document.Quote(name))
	}
	return Schedule{}, fmt.Errorf("there is no schedule %s; %s", document.Quote(name), document.Suggest(name, names))
}

// Timetable returns the schedule's ticks.
func (s Schedule) Timetable() (timetable.Timetable, error) {
	zone, err := timetable.Zone(s.TimeZone)
	if err != nil {
		return timetable.Timetable{}, err
	}
	return timetable.Parse(s.Cron, zone)
}

// Request returns the request of the run at a time, and adds to errs what makes that unfit to run.
func (s Schedule) Request(at time.Time, errs *document.Errors) request.Request {
	if zone, err := timetable.Zone(s.TimeZone); err == nil { // Validation reports a bad zone.
		at = at.In(zone)
	}
	req := s.Job.Fill(func(variable string) (string, error) {
		switch variable {
		case dateVariable:
			return at.Format(time.DateOnly), nil
		case timeVariable:
			return at.Format(time.RFC3339), nil
		}
		return "", fmt.Errorf("there is no variable %s; %s",
			document.Quote(variable), document.Suggest(variable, []string{dateVariable, timeVariable}))
	}, errs)
	req.Name = cmp.Or(req.Name, s.Name)
	req.Validate(errs)
	return req
}

const (
	dateVariable = "schedule.date"
	timeVariable = "schedule.time"
)

func (c *Config) validateSchedules(errs *document.Errors) {
	names := Names{}
	for i, s := range c.Schedules {
		at := c.At.Field("schedules").Index(i)
		errs.Check(at.Field("name"), names.Claim(s.Name))
		s.Job.At = at.Field("job") // A job that was left out has no position yet.
		s.validate(at, errs)
		c.checkTargetsOf(s.Job, errs)
	}
}

func (s Schedule) validate(at document.Position, errs *document.Errors) {
	_, err := timetable.Zone(s.TimeZone)
	errs.Check(at.Field("timeZone"), err)
	_, err = timetable.Parse(s.Cron, time.UTC)
	errs.Check(at.Field("cron"), err)
	if !slices.Contains([]Overlap{"", OverlapSkip, OverlapAllow}, s.Overlap) {
		errs.Add(at.Field("overlap"), "must be `skip` or `allow`, not %s", document.Quote(string(s.Overlap)))
	}
	if s.Job.Key != "" {
		errs.Add(s.Job.At.Field("key"), "cannot be set in a schedule: each tick is a job of its own")
	}
	checkTemplates(s.Job, checkScheduleTemplate, errs)
	s.Request(time.Unix(0, 0), errs)
}

var usesSchedule = regexp.MustCompile(`\{\{\s*schedule\.`)

func checkScheduleTemplate(kind request.Kind, text string) error {
	switch {
	case kind == request.Code && usesSchedule.MatchString(text):
		return errors.New("cannot hold a template, since code is run as it is written; " +
			"put the template in `env`, and use that variable in quotes")
	case isAddress(kind) && !fixedBucket.MatchString(text):
		return errors.New("must start with gs:// and a bucket's name, which cannot hold a template")
	}
	return nil
}
