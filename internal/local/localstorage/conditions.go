package localstorage

import (
	"cmp"
	"net/http"
	"strconv"
)

// version tells one state of an object from another. It is zero for an absent object.
type version struct{ generation, metageneration int64 }

func (a attributes) version() version { return version{a.Generation, a.Metageneration} }

// A role is the part that an object plays in a call, which decides the names of its parameters.
type role struct{ conditionPrefix, generationParameter string }

var (
	asTarget = role{"if", "generation"}
	asSource = role{"ifSource", "sourceGeneration"}
)

// checkConditions applies the request's preconditions to an object or a bucket.
func checkConditions(r *http.Request, as role, v version) error {
	query := r.URL.Query()
	for field, actual := range map[string]int64{"Generation": v.generation, "Metageneration": v.metageneration} {
		for suffix, wantMatch := range map[string]bool{"Match": true, "NotMatch": false} {
			name := as.conditionPrefix + field + suffix
			text := cmp.Or(query.Get(name), r.Header.Get("X-Goog-"+as.conditionPrefix+"-"+field+"-"+suffix))
			if text == "" {
				continue
			}
			switch given, err := strconv.ParseInt(text, 10, 64); {
			case err != nil:
				return badRequest("%s is %q, which is not a number", name, text)
			case !wantMatch && given == actual && r.Method == http.MethodGet:
				return refuse(http.StatusNotModified, "notModified", "not modified")
			case (given == actual) != wantMatch, !wantMatch && actual == 0:
				return conditionNotMet("the precondition %s=%d does not hold", name, given)
			}
		}
	}
	return nil
}

// existing returns the attributes of o, if it is the object that the request asks for. The caller holds the lock.
func (s *Server) existing(r *http.Request, as role, o object) (attributes, error) {
	attrs, err := s.disk.stat(o)
	if err != nil {
		return attrs, err
	}
	wanted, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get(as.generationParameter), "0"), 10, 64)
	if err != nil {
		return attrs, badRequest("%s: %v", as.generationParameter, err)
	}
	if !attrs.exists() || wanted != 0 && wanted != attrs.Generation {
		return attrs, errNoObject(o)
	}
	return attrs, checkConditions(r, as, attrs.version())
}
