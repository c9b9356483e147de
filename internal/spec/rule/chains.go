package rule

import (
	"fmt"
	"slices"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// ChainWarnings has a warning for each rule that the outputs of a rule or a schedule can start, other than by a marker.
// Outputs are mounted, so a file reaches its bucket even if the job that writes it fails.
func ChainWarnings(cfg *config.Config, inbox string) []document.Error {
	var warnings document.Errors
	for _, writer := range writers(cfg) {
		for _, reader := range cfg.Rules {
			data := slices.DeleteFunc(reader.Globs(), func(glob pattern.Glob) bool {
				return protocol.IsMarker(glob.String())
			})
			for _, out := range outputs(writer.Rule, inbox) {
				if _, starts := out.starts(writer.Rule, reader, data, inbox); starts {
					warnings.AddAnother(out.at, partialOutput(writer, reader))
					break
				}
			}
		}
	}
	return warnings
}

func partialOutput(writer writer, reader config.Rule) error {
	return fmt.Errorf("rule %s matches this output of %s %s, so a job that fails can start it on a partial file; "+
		"write a marker named _SUCCESS last, and match only that",
		document.Quote(reader.Name), writer.kind, document.Quote(writer.Name))
}
