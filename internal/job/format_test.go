package job_test

import (
	_ "embed"
	"reflect"
	"testing"

	"github.com/chutejobs/chute/internal/backend/batch"
	_ "github.com/chutejobs/chute/internal/backend/drivers" // A record stores their settings.
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/driverjson"
	"github.com/chutejobs/chute/test/fields"
)

//go:embed testdata/stored-fields.txt
var storedFields string

// formats gives, for each decision, the format of a record that has such a field.
var formats = map[string]int{"1": 1, "2": 2, "informs only": 1}

const howToDecide = `An older revision that rewrites a record drops the fields that it does not know. Would the job then run differently?
  If not, add the field to internal/job/testdata/stored-fields.txt as "informs only".
  If so, add it as "2", and make a record that uses it report format 2: in internal/job/format.go,
  or in the Format method of the driver's settings. "1" is only for the fields that format 1 was released with.`

func typesOf[S driverjson.Settings](kinds driverjson.Kinds[S]) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for kind, empty := range kinds {
		types[kind] = reflect.TypeOf(empty())
	}
	return types
}

// formatOf first gives each target a driver, as a stored one always has.
func formatOf(record job.Record) int {
	if record.Spec != nil && len(record.Spec.Targets) > 0 && record.Spec.Targets[0].Settings == nil {
		record.Spec.Targets[0].Settings = new(batch.Target)
	}
	return record.Format()
}

func TestEveryStoredFieldHasAFormat(t *testing.T) {
	decisions := fields.ParseList(storedFields)
	settings := fields.Inline{
		reflect.TypeFor[job.TargetSettings]():  typesOf(job.TargetKinds),
		reflect.TypeFor[job.MachineSettings](): typesOf(job.MachineKinds),
	}
	for _, field := range fields.Of[job.Record](settings) {
		decision := decisions[field.Path]
		delete(decisions, field.Path)
		want, isDecided := formats[decision]
		if !isDecided {
			t.Errorf("the stored field %s has no format.\n%s", field.Path, howToDecide)
		} else if got := formatOf(field.Value); got != want {
			t.Errorf("%s is listed as %q, but a record that sets it has format %d.\n%s", field.Path, decision, got, howToDecide)
		}
	}
	for path := range decisions {
		t.Errorf("%s is listed, but is no longer stored. Records that were written with it must still open", path)
	}
}
