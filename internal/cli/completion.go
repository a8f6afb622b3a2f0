package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCompletion adds cobra's completion command, with the values of flags and where a file name makes no sense.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			// Otherwise an unknown shell gets the help as its script, and success.
			command.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
		}
	}
	completeValues(root)
}

func completeValues(command *cobra.Command) {
	if takesNone := command.ValidateArgs(nil) == nil && command.ValidateArgs([]string{"."}) != nil; takesNone && command.ValidArgs == nil && command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if complete := flagCompletion(flag); complete != nil {
			// This fails only where the command has its own, which then stays.
			_ = command.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	})
	for _, child := range command.Commands() {
		completeValues(child)
	}
}

// flagCompletion gives nil where the shell's file names are as good a guess as any.
func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	oneOf := func(values ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	}
	switch flag.Name {
	case "controllers":
		return completeControllers
	case "loglevel", "log-level":
		return oneOf("debug", "info", "warn", "error")
	case "log-encoding":
		return oneOf("json", "console")
	case "namespace", "context", "set":
		return cobra.NoFileCompletions
	}
	return nil
}

// completeControllers completes the last name in a list, to those that the list lacks.
func completeControllers(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	var lists []cobra.Completion
	for _, kind := range allControllers() {
		if list := before + kind.name; strings.HasPrefix(list, typed) && !slices.Contains(strings.Split(before, ","), kind.name) {
			lists = append(lists, list)
		}
	}
	return lists, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
