package cli

import (
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/spec/request"
)

// taskFlags make a request an array.
type taskFlags struct {
	file string
	grid []string
}

func (f *taskFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "tasks", "", "run an array with a task for each row of this `file`, "+
		"whose columns are headed --env A, --input B or --output C")
	cmd.Flags().StringArrayVar(&f.grid, "grid", nil, "a variable's values, as `NAME=A,B`; "+
		"repeat it to run an array with a task for each combination")
	cmd.MarkFlagsMutuallyExclusive("tasks", "grid")
}

func (f *taskFlags) given() bool { return f.file != "" || len(f.grid) > 0 }

// setTasks fills a request's array from a task file or a grid, if there is one.
func (c *cli) setTasks(draft *request.Draft, flags taskFlags) error {
	switch {
	case len(flags.grid) > 0:
		tasks, err := request.ParseGrid(flags.grid)
		if err != nil {
			return inFlag("--grid", err)
		}
		draft.SetTasks(tasks, "a grid")
	case flags.file != "":
		table, err := c.readFile(flags.file, request.MaxTableSize)
		if err != nil {
			return err
		}
		tasks, err := request.ParseTasks(requestName(flags.file), table)
		if err != nil {
			return err
		}
		draft.SetTasks(tasks, "a task file")
	}
	return nil
}
