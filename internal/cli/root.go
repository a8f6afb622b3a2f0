// Package cli is the command line, one file a command. It alone knows which providers and controllers exist.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a mistake in the arguments that a command finds for itself.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run runs the command that args name, and gives the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return runAs(ctx, "inlay", args, stdin, stdout, stderr)
}

func runAs(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// Whatever cobra refuses before a command starts is a mistake in the arguments.
	started := false
	root := &cobra.Command{
		Use:           "inlay",
		Short:         "Put values from secret stores into any Kubernetes object",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.AddCommand(
		buildCommand(),
		checkCommand(),
		controllerCommand(),
		crdsCommand(),
		diffCommand(),
		getCommand(),
		renderCommand(),
		testCommand(),
		versionCommand(),
	)
	root.AddGroup(&cobra.Group{ID: "cluster", Title: "Commands for a running cluster:"})
	for _, command := range []*cobra.Command{
		statusCommand(), whyCommand(), usesCommand(), syncCommand(), suspendCommand(), resumeCommand(), rollbackCommand(), confirmCommand(),
	} {
		command.GroupID = "cluster"
		root.AddCommand(command)
	}
	rename(root, name)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// Each of several faults has a line of its own.
	_, _ = fmt.Fprintln(stderr, "inlay:", strings.ReplaceAll(err.Error(), "\n", "\ninlay: "))
	if _, misused := errors.AsType[usageError](err); misused || !started {
		_, _ = fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}
