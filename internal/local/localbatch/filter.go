package localbatch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/batch/apiv1/batchpb"
)

var (
	stateTerm = regexp.MustCompile(`^\(status\.state="([A-Z_]+)"\)$`)
	labelTerm = regexp.MustCompile(`^\(labels\.([a-z][a-z0-9_-]*)="([a-z0-9_-]+)"\)$`)
)

type condition func(*batchpb.Job) bool

// jobFilter selects a job that meets one condition of each clause.
type jobFilter [][]condition

// parseJobFilter takes only the part of Batch's syntax that Chute uses: (A) AND ((B) OR (C)),
// where each term is status.state="STATE" or labels.KEY="VALUE".
func parseJobFilter(text string) (filter jobFilter, _ error) {
	if text == "" {
		return nil, nil
	}
	for clause := range strings.SplitSeq(text, " AND ") {
		terms := []string{clause}
		if strings.HasPrefix(clause, "((") && strings.HasSuffix(clause, "))") {
			terms = strings.Split(clause[1:len(clause)-1], " OR ")
		}
		var alternatives []condition
		for _, term := range terms {
			holds, known := parseTerm(term)
			if !known {
				return nil, unimplemented(fmt.Sprintf("%q in a filter for jobs", term))
			}
			alternatives = append(alternatives, holds)
		}
		filter = append(filter, alternatives)
	}
	return filter, nil
}

func parseTerm(term string) (_ condition, known bool) {
	if match := labelTerm.FindStringSubmatch(term); match != nil {
		return func(job *batchpb.Job) bool { return job.GetLabels()[match[1]] == match[2] }, true
	}
	if match := stateTerm.FindStringSubmatch(term); match != nil {
		_, known = batchpb.JobStatus_State_value[match[1]]
		return func(job *batchpb.Job) bool { return job.GetStatus().GetState().String() == match[1] }, known
	}
	return nil, false
}

func (f jobFilter) selects(job *batchpb.Job) bool {
	for _, alternatives := range f {
		if !slices.ContainsFunc(alternatives, func(holds condition) bool { return holds(job) }) {
			return false
		}
	}
	return true
}
