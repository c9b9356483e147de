package request

import (
	"errors"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// A pipeline's templates can be filled in twice: by a rule, and then for each item. The rule
// quotes its values as it does in a path, so the second round cannot take one for a template.

// Values gives the value of a template's variable, or says why it has none.
type Values func(variable string) (string, error)

// Fill returns a copy with a trigger's values filled in. A pipeline keeps the templates of its items.
func (r Request) Fill(values Values, errs *document.Errors) Request {
	return r.fillEach(errs, func(kind Kind, template string) (string, error) {
		switch {
		case kind == Glob:
			return pattern.Fill(template, true, values.quoted(kind, pattern.Escape))
		case kind == Plain || kind == Sheet:
			return pattern.Fill(template, kind == Sheet, values)
		case r.IsPipeline():
			return fillQuoted(kind, template, values.keepingItems())
		case kind.IsPath():
			quoted, err := pattern.Fill(template, true, values.quoted(kind, QuotePath))
			return r.TidyPath(kind, quoted), err
		}
		return pattern.Fill(template, false, values)
	})
}

// FillItem returns the request of a step's job, and adds to errs what makes that unfit to run.
func (r Request) FillItem(values Values, errs *document.Errors) Request {
	filled := r.fillEach(errs, func(kind Kind, template string) (string, error) {
		return r.fillItemInto(kind, template, values)
	})
	filled.Validate(errs)
	return filled
}

func (r Request) fillItemInto(kind Kind, template string, values Values) (string, error) {
	quoted, err := fillQuoted(kind, template, values)
	if kind.IsPath() {
		return r.TidyPath(kind, quoted), err
	}
	return unquoter.Replace(quoted), err
}

// fillEach fills in every value that is not code.
func (r Request) fillEach(errs *document.Errors, fill func(kind Kind, template string) (string, error)) Request {
	return r.Rewrite(func(kind Kind, at document.Position, template string) string {
		if kind == Code {
			return template
		}
		filled, err := fill(kind, template)
		errs.Check(at, err)
		if kind.IsPath() && strings.HasSuffix(filled, "/") != strings.HasSuffix(template, "/") {
			errs.Add(at, "names a file, but became the folder %s", document.Quote(filled))
		}
		return filled
	})
}

// errKept is how Values asks that a variable stay in the template.
var errKept = errors.New("kept for later")

func (values Values) keepingItems() Values {
	return func(variable string) (string, error) {
		if strings.HasPrefix(variable, ItemPrefix) {
			return "", errKept
		}
		return values(variable)
	}
}

// quoted keeps each value from becoming a mark. It leaves the job's id, which is not known yet.
func (values Values) quoted(kind Kind, quote func(string) string) Values {
	return func(variable string) (string, error) {
		kept := "{{" + variable + "}}"
		if kind == Output && variable == JobIDVariable {
			return kept, nil
		}
		value, err := values(variable)
		if errors.Is(err, errKept) {
			return kept, nil
		}
		return quote(value), err
	}
}

// fillQuoted fills in a template that may have quotes already, and gives text that has them too.
func fillQuoted(kind Kind, template string, values Values) (string, error) {
	template = strings.ReplaceAll(template, pattern.LiteralBraces, QuotePath("{{"))
	withStar := Values(func(variable string) (string, error) {
		if variable == `"*"` {
			return "*", nil // A quoted star has the form of a variable.
		}
		return values(variable)
	})
	return pattern.Fill(template, kind.IsPath(), withStar.quoted(kind, QuotePath))
}
