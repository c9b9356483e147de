package request

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// The limits of a pipeline.
const (
	MaxSteps = 20
	MaxItems = 10_000
	// StepPattern is the form of a step's name.
	StepPattern = `^[A-Za-z][A-Za-z0-9_-]{0,39}$`
)

var stepForm = regexp.MustCompile(StepPattern)

// IsPipeline reports whether the request stands for many jobs.
func (r Request) IsPipeline() bool { return r.Each != nil || r.Steps != nil }

// Step is one of a pipeline's steps, with all that it leaves out taken from the pipeline.
type Step struct {
	Name  string
	Needs []string
	Once  bool
	// Template is the request of the step's jobs, before an item's values are filled in.
	Template Request
}

// OrderedSteps returns a pipeline's steps, each after those that it needs. It leaves out those in or behind a cycle.
func (r Request) OrderedSteps() []Step {
	if len(r.Steps) == 0 {
		return []Step{{Name: api.DefaultStep, Template: r.inherit(api.Step{}, r.At)}}
	}
	var ordered []Step
	left := slices.Sorted(maps.Keys(r.Steps))
	isLeft := func(name string) bool { return slices.Contains(left, name) }
	isReady := func(name string) bool { return !slices.ContainsFunc(r.Steps[name].Needs, isLeft) }
	for i := slices.IndexFunc(left, isReady); i >= 0; i = slices.IndexFunc(left, isReady) {
		name, step := left[i], r.Steps[left[i]]
		ordered = append(ordered, Step{name, step.Needs, step.Once, r.inherit(step, r.At.Field("steps").Field(name))})
		left = slices.Delete(left, i, i+1)
	}
	return ordered
}

// Templates returns the request of each of a pipeline's steps. For any other request it returns that one.
func (r Request) Templates() []Request {
	if !r.IsPipeline() {
		return []Request{r}
	}
	var all []Request
	for _, step := range r.OrderedSteps() {
		all = append(all, step.Template)
	}
	return all
}

// inherit returns a step's whole request. A field of the step replaces the pipeline's, but variables and labels add up.
func (r Request) inherit(step api.Step, at document.Position) Request {
	merged := r.Request
	switch {
	case step.Script != "":
		merged.Command, merged.Args = nil, nil
	case len(step.Command) > 0:
		merged.Script = ""
	}
	if step.Array != nil || len(step.Roles) > 0 || step.Staging == api.StagingMount {
		merged.Pack = nil
	}
	// Reflection keeps a new field of the request from being forgotten here.
	own, all := reflect.ValueOf(step.Request), reflect.ValueOf(&merged).Elem()
	for i := range own.NumField() {
		if !isEmpty(own.Field(i)) {
			all.Field(i).Set(own.Field(i))
		}
	}
	merged.Env = addUp(r.Env, step.Env, step.Once)
	merged.Secrets = addUp(r.Secrets, step.Secrets, step.Once)
	merged.Inputs = addUp(r.Inputs, step.Inputs, step.Once)
	merged.Outputs = addUp(r.Outputs, step.Outputs, step.Once)
	merged.Labels = addUp(r.Labels, step.Labels, step.Once)
	merged.Name, merged.Key, merged.After, merged.Each, merged.Steps = "", "", nil, nil, nil
	return Request{Request: merged, At: at}
}

// isEmpty reports whether a field of a request says nothing once it has been written as JSON and read again.
func isEmpty(field reflect.Value) bool {
	switch field.Kind() {
	case reflect.Slice, reflect.Map:
		return field.Len() == 0
	case reflect.Struct:
		for _, inner := range field.Fields() {
			if !isEmpty(inner) {
				return false
			}
		}
		return true
	default:
		return field.IsZero()
	}
}

// addUp merges a step's entries into the pipeline's. A step that runs once has no item, so it inherits none that uses one.
func addUp(inherited, own map[string]string, isOnce bool) map[string]string {
	all := map[string]string{}
	for name, value := range inherited {
		if !isOnce || !usesItem.MatchString(value) {
			all[name] = value
		}
	}
	maps.Copy(all, own)
	if len(all) == 0 {
		return nil
	}
	return all
}

// OwnLabels returns the labels of the request's own record. A pipeline leaves those that use an item to its jobs.
func (r Request) OwnLabels() map[string]string {
	if !r.IsPipeline() {
		return r.Labels
	}
	labels := addUp(r.Labels, nil, true)
	for key, template := range labels {
		if text, err := r.fillItemInto(Text, template, noItem); err == nil {
			labels[key] = text
		}
	}
	return labels
}

func (r Request) validatePipeline(errs *document.Errors) {
	r.validateEach(errs)
	at := r.At.Field("steps")
	switch {
	case r.Steps != nil && len(r.Steps) == 0:
		errs.Add(at, "is empty; add a step, or leave it out")
		return
	case len(r.Steps) > MaxSteps:
		errs.Add(at, "has %d steps; the limit is %d", len(r.Steps), MaxSteps)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.Steps)) {
		r.validateStep(name, at.Field(name), errs)
	}
	steps := r.OrderedSteps()
	if len(steps) < len(r.Steps) {
		cycle := r.findCycle(steps)
		errs.Add(
			at.Field(cycle[0]).Field("needs"),
			"makes a cycle, so none of these can start: %s",
			strings.Join(cycle, " needs "),
		)
	}
	for _, step := range steps {
		r.validateTemplate(step, errs)
	}
}

func (r Request) validateStep(name string, at document.Position, errs *document.Errors) {
	step := r.Steps[name]
	if !stepForm.MatchString(name) {
		errs.Add(at, "is not a step's name: up to 40 letters, digits, dashes and underscores, starting with a letter")
	}
	const onlyAtTop = "belongs to the whole pipeline, and cannot be set in a step"
	switch {
	case step.Name != "":
		errs.Add(at.Field("name"), onlyAtTop)
	case step.Key != "":
		errs.Add(at.Field("key"), onlyAtTop)
	case step.After != nil:
		errs.Add(at.Field("after"), onlyAtTop+"; for another step, use `needs`")
	case step.Each != nil:
		errs.Add(at.Field("each"), onlyAtTop)
	case step.Steps != nil:
		errs.Add(at.Field("steps"), onlyAtTop)
	}
	r.checkNothingIsEmptied(step, at, errs)
	CheckDistinct(step.Needs, at.Field("needs"), errs)
	for i, needed := range step.Needs {
		if _, exists := r.Steps[needed]; !exists {
			errs.Add(at.Field("needs").Index(i), "there is no step %s; %s",
				document.Quote(needed), document.Suggest(needed, slices.Sorted(maps.Keys(r.Steps))))
		}
	}
}

// checkNothingIsEmptied refuses a field such as `args: []`, with which the step would still inherit the pipeline's.
func (r Request) checkNothingIsEmptied(step api.Step, at document.Position, errs *document.Errors) {
	merged := reflect.ValueOf(r.inherit(step, at).Request)
	for field, own := range reflect.ValueOf(step.Request).Fields() {
		addsUp := field.Type == reflect.TypeFor[map[string]string]()
		if !addsUp && !own.IsZero() && isEmpty(own) && !isEmpty(merged.FieldByIndex(field.Index)) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			errs.Add(
				at.Field(name),
				"is empty, which cannot take away the pipeline's `%s`; set that only in the steps that need it",
				name,
			)
		}
	}
}

// findCycle returns steps that each need the next, from one back to itself. Every step that is not ordered needs such a step.
func (r Request) findCycle(ordered []Step) []string {
	stuck := maps.Clone(r.Steps)
	for _, step := range ordered {
		delete(stuck, step.Name)
	}
	isStuck := func(name string) bool {
		_, found := stuck[name]
		return found
	}
	path := []string{slices.Min(slices.Collect(maps.Keys(stuck)))}
	for {
		needs := stuck[path[len(path)-1]].Needs
		next := needs[slices.IndexFunc(needs, isStuck)]
		if start := slices.Index(path, next); start >= 0 {
			return append(path[start:], next)
		}
		path = append(path, next)
	}
}

// validateTemplate checks a step's templates, and then the request that they give for a harmless item.
func (r Request) validateTemplate(step Step, errs *document.Errors) {
	template := step.Template
	if template.Array != nil && template.Array.Table != "" {
		errs.Add(template.At.Field("array").Field("table"), "cannot be used in a pipeline; list `tasks`, or use `each`")
	}
	template.Rewrite(func(kind Kind, at document.Position, text string) string {
		errs.Check(at, r.checkItemUse(kind, text))
		return text
	})
	values := r.sampleValue
	if step.Once {
		values = noItem
	}
	template.FillItem(values, errs)
}
