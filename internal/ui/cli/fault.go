package cli

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/localbatch"
)

func (c *cli) fault() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fault KIND",
		Short: "Make the local Batch misbehave",
		Long: "Tells a running `chute dev` to inject a fault, so that you can try your retries and subscribers.\n\n" +
			"  preempt      a Spot task loses its machine as it starts, or --after a time\n" +
			"  stock-out    a new job finds no machine, until it is stopped\n" +
			"  quota        a new job waits for quota, until it is stopped\n" +
			"  throttle     a call is answered with 429\n" +
			"  lose-reply   a job is created, but the reply is a 502\n" +
			"  lose-notice  a change of state is not announced",
		Example: "  chute dev fault preempt --times 3 --job train\n  chute dev fault preempt --after 30s",
		Args:    cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
	}
	for _, kind := range localbatch.FaultKinds() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(kind))
	}
	var fault localbatch.Fault
	cmd.Flags().IntVar(&fault.Times, "times", 1, "how many times the fault happens")
	cmd.Flags().StringVar(&fault.Prefix, "job", "", "affect only jobs whose ids start with this")
	cmd.Flags().DurationVar(&fault.After, "after", 0, "for preempt: let the task run this long first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if fault.Times < 1 {
			return misused(errors.New("--times must be 1 or more"))
		}
		fault.Kind = localbatch.FaultKind(args[0])
		if fault.After < 0 {
			return misused(errors.New("--after cannot be negative"))
		}
		if fault.After > 0 && fault.Kind != localbatch.Preempt {
			return misused(errors.New("--after is only for preempt"))
		}
		url, err := c.devURL(errors.New("faults are only for `chute dev`, and the settings name a deployment"))
		if err != nil {
			return err
		}
		if err := dev.SendFault(cmd.Context(), url, fault); err != nil {
			return err
		}
		c.stderr.Printf("%s\n", describeFault(fault))
		return nil
	}
	return cmd
}

func describeFault(fault localbatch.Fault) string {
	text := fmt.Sprintf("The fault %s is armed, and will happen %s", fault.Kind, english.Plural(fault.Times, "time", ""))
	if fault.Prefix != "" {
		text += ", to jobs whose ids start with " + cell(fault.Prefix)
	}
	if fault.After > 0 {
		text += ", once a task has run for " + span(fault.After)
	}
	return text + "."
}
