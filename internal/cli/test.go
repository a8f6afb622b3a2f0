package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// repositoryChecks run after the built-in ones.
func repositoryChecks() []repo.Check {
	return []repo.Check{repo.CheckReferences, repo.CheckSchemas, repo.CheckState}
}

func testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test",
		Short: "Find the faults of a Flux repository, with no cluster",
		Long: `Build a Flux repository and report, each with its file and line: build errors,
unset variables, references that lead nowhere, cyclic dependencies, objects that
the API server would refuse, faults of templates and pushes, objects that two
Kustomizations own, files that nothing reaches, and objects that offend a
StateReconciler.

.inlay.yaml at the repository's top can list the roots and set each check's level.`,
		Example: `  inlay test
  inlay test --base origin/main
  inlay test --root clusters/production --strict -o github`,
		Args: cobra.NoArgs,
	}
	flags := addRepositoryFlags(command)
	format := choiceFlag(command, "output", "o", "the format", "text", "junit", "github")
	strict := command.Flags().Bool("strict", false, "fail on warnings too")
	base := command.Flags().String("base", "", "report only the findings that this `GIT_REF|DIR` does not have")

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		space := &workspace{}
		defer space.close()
		if err := flags.open(command, space); err != nil {
			return err
		}
		var baseFiles *tree.Tree
		if command.Flags().Changed("base") {
			if baseFiles, err = space.openBase(command, flags.path, *base); err != nil {
				return fmt.Errorf("--base %s: %w", report.Printable(*base), err)
			}
		}
		result, err := space.test(command, baseFiles)
		if err != nil {
			return err
		}
		result.Strict = *strict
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
	}
	return command
}
