package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "get",
		Short: "List the Kustomizations of a Flux repository, with no cluster",
		Long: `List the Kustomizations and ResourceSets of a Flux repository, with their parents
and dependencies, and where each variable comes from. No value is shown.`,
		Example: `  inlay get
  inlay get --root clusters/staging -o tree`,
		Args: cobra.NoArgs,
	}
	flags := addRepositoryFlags(command)
	format := choiceFlag(command, "output", "o", "the format", "table", "tree", "json")

	command.RunE = func(command *cobra.Command, _ []string) error {
		return flags.run(command, func(repository *repo.Repository) error {
			faults, units := remark(command, repository.Units), report.Units(repository.Units)
			write := map[string]func(io.Writer) error{"table": units.Table, "tree": units.Tree, "json": units.JSON}[format.value]
			return errors.Join(write(command.OutOrStdout()), asError(faults))
		})
	}
	return command
}
