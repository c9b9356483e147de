package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chutejobs/chute/internal/ui/cli"
)

// commands has an index by group, and then each command's help.
func commands() string {
	cobra.EnableCommandSorting = false
	root := cli.Commands()
	index := [][]string{{"To", "Command", "Does"}}
	var sections strings.Builder
	for _, group := range root.Groups() {
		title := group.ID
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				index = append(index, []string{title, fmt.Sprintf("[`%s`](#chute-%[1]s)", cmd.Name()), cmd.Short})
				describe(&sections, cmd)
				title = ""
			}
		}
	}
	return table(index) + "\n### chute\n\n```text\n" + root.Long + "\n```\n\n" + flags(root.PersistentFlags()) + sections.String()
}

func describe(out *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(out, "\n### %s\n\n```text\n%s %s\n\n", cmd.CommandPath(), cmd.Parent().CommandPath(), cmd.Use)
	if cmd.Long != "" {
		fmt.Fprintf(out, "%s\n\n", cmd.Long)
	}
	fmt.Fprintf(out, "%s\n```\n", cmd.Example)
	if cmd.HasAvailableLocalFlags() {
		out.WriteString("\n" + flags(cmd.LocalFlags()))
	}
	for _, sub := range cmd.Commands() {
		describe(out, sub)
	}
}

func flags(set *pflag.FlagSet) string {
	rows := [][]string{{"Flag", "Meaning"}}
	set.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + code(flag.DefValue) + ")"
		}
		rows = append(rows, []string{code(name), strings.NewReplacer("*", `\*`, "$", `\$`).Replace(usage)})
	})
	return table(rows)
}
