package rule

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

func watched(r config.Rule, inbox string) string { return cmp.Or(r.Bucket, inbox) }

// Watched returns, in order, the buckets whose uploads can start a job.
func Watched(cfg *config.Config, inbox string) []string {
	buckets := []string{inbox}
	for _, r := range cfg.Rules {
		buckets = append(buckets, watched(r, inbox))
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}

// Buckets returns, in order, the inbox and every bucket that a rule watches, or that a rule or a schedule writes to.
func Buckets(cfg *config.Config, inbox string) []string {
	buckets := Watched(cfg, inbox)
	for _, w := range writers(cfg) {
		for _, out := range outputs(w.Rule, inbox) {
			buckets = append(buckets, out.bucket)
		}
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}

// writer is a rule, or a schedule as a rule that no upload starts. So a schedule is never part of a loop.
type writer struct {
	config.Rule
	kind string
}

func writers(cfg *config.Config) (all []writer) {
	for _, r := range cfg.Rules {
		all = append(all, writer{r, "rule"})
	}
	for _, s := range cfg.Schedules {
		all = append(all, writer{config.Rule{Name: s.Name, Job: s.Job}, "schedule"})
	}
	return all
}

// output is somewhere that a rule's jobs write.
type output struct {
	at     document.Position
	bucket string
	// template gives the name of a file, or of a folder if it is empty or ends in a slash.
	template string
	// isCopied is set if a * in the template is a wildcard.
	isCopied bool
}

var (
	uriVariable    = regexp.MustCompile(`^\{\{\s*object\.uri\s*\}\}`)
	bucketVariable = regexp.MustCompile(`^gs://\{\{\s*object\.bucket\s*\}\}`)
)

func outputs(r config.Rule, inbox string) (all []output) {
	own := "gs://" + watched(r, inbox)
	split := func(text string) (bucket, template string) {
		uri := bucketVariable.ReplaceAllLiteralString(uriVariable.ReplaceAllLiteralString(text, own+"/{{object.name}}"), own)
		bucket, template, _ = strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
		return bucket, template
	}
	itemsBucket := ""
	if r.Job.Each != nil {
		itemsBucket, _ = split(r.Job.Each.Files)
	}
	for _, req := range r.Job.Templates() {
		req.Rewrite(func(kind request.Kind, at document.Position, text string) string {
			if kind == request.Output {
				bucket, template := split(request.ItemURI.ReplaceAllLiteralString(text, "gs://"+itemsBucket+"/{{item.name}}"))
				all = append(all, output{at, bucket, template, req.Copies()})
			}
			return text
		})
	}
	return all
}
