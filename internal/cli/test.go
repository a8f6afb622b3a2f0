package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

// repositoryChecks run after the built-in ones.
func repositoryChecks() []repo.Check { return []repo.Check{repo.CheckState} }

func testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test",
		Short: "Find the faults of a Flux repository, with no cluster",
		Long: `Build a Flux repository and report, each with its file and line: build errors,
unset variables, missing substituteFrom objects, missing or cyclic dependencies,
template faults, objects that two Kustomizations own, files that nothing reaches,
and objects that offend a StateReconciler.`,
		Example: `  inlay test
  inlay test --root clusters/production --strict -o github`,
		Args: cobra.NoArgs,
	}
	flags := addRepositoryFlags(command)
	format := choiceFlag(command, "output", "o", "the format", "text", "junit", "github")
	strict := command.Flags().Bool("strict", false, "fail on warnings too")

	command.RunE = func(command *cobra.Command, _ []string) error {
		return flags.run(command, func(repository *repo.Repository) error {
			result := report.Test{Units: repository.Units, Findings: repository.Test(command.Context(), repositoryChecks()...), Strict: *strict}
			if folder, inside := within(".", flags.path); inside {
				result.Folder = folder
			}
			write := map[string]func(io.Writer) error{"text": result.Text, "junit": result.JUnit, "github": result.GitHub}[format.value]
			if err := cmp.Or(context.Cause(command.Context()), write(command.OutOrStdout())); err != nil {
				return err
			}
			if failures := result.Failures(); failures > 0 {
				return fmt.Errorf("the test failed, on %d of %d findings", failures, len(result.Findings))
			}
			return nil
		})
	}
	return command
}
