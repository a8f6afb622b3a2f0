package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

// list is what inlay get prints.
type list interface {
	Table(io.Writer) error
	JSON(io.Writer) error
}

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "get [kustomizations|helmreleases|images]",
		Short: "List the Kustomizations, HelmReleases or images of a Flux repository, with no cluster",
		Long: `List the Kustomizations and ResourceSets of a Flux repository, with their parents
and dependencies, and where each variable comes from. No value is shown.

With helmreleases, list those with their charts. With images, list what the
objects run, which with --charts includes those of charts.`,
		Example: `  inlay get
  inlay get --root clusters/staging -o tree
  inlay get helmreleases -n monitoring
  inlay get images --charts`,
		Args:       cobra.MatchAll(cobra.MaximumNArgs(1), checkListName),
		ValidArgs:  []string{"kustomizations", "helmreleases", "images"},
		ArgAliases: []string{"kustomization", "ks", "helmrelease", "hr", "image"},
	}
	flags, filter := addRepositoryFlags(command), addFilterFlags(command)
	format := choiceFlag(command, "output", "o", "the format", "table", "tree", "json")

	command.RunE = func(command *cobra.Command, names []string) error {
		// The first letter tells the lists apart.
		letter := append(names, "k")[0][0]
		if letter != 'k' && format.value == "tree" {
			return usagef("-o tree is only for Kustomizations")
		}
		return flags.run(command, func(repository *repo.Repository) error {
			faults := remark(command, repository.Units)
			units := report.Units(slices.DeleteFunc(slices.Clone(repository.Units), func(unit *repo.Unit) bool { return !filter.passes(unit.Definition) }))
			var chosen list = units
			switch letter {
			case 'h':
				chosen = report.Releases(slices.DeleteFunc(repository.Releases(), func(release repo.Release) bool { return !filter.passes(release.Definition) }))
			case 'i':
				remarkUnrendered(command, repository)
				chosen = report.Images(filter.objects(repo.Objects(repository.Units)))
			}
			write := map[string]func(io.Writer) error{"table": chosen.Table, "tree": units.Tree, "json": chosen.JSON}[format.value]
			return errors.Join(write(command.OutOrStdout()), asError(faults))
		})
	}
	return command
}

func checkListName(command *cobra.Command, names []string) error {
	if len(names) > 0 && !slices.Contains(slices.Concat(command.ValidArgs, command.ArgAliases), names[0]) {
		return usagef("%q is not kustomizations, helmreleases or images", names[0])
	}
	return nil
}
