package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff --base GIT_REF|DIR",
		Short: "Show what a change to a Flux repository does to the cluster, with no cluster",
		Long: `Build the work tree and a base, and show the changes by object and field.
A changed secret shows as changed, without its value.`,
		Example: `  inlay diff --base origin/main
  inlay diff --base ../main --root clusters/production -o markdown`,
		Args: cobra.NoArgs,
	}
	flags, filter := addRepositoryFlags(command), addFilterFlags(command)
	images := command.Flags().Bool("images", false, "show only the images that change")
	base := command.Flags().String("base", "", "what to compare with: a `GIT_REF|DIR`")
	format := choiceFlag(command, "output", "o", "the format", "text", "markdown", "json")
	color := choiceFlag(command, "color", "", "when to colour text", "auto", "always", "never")
	exitCode := command.Flags().Bool("exit-code", false, "exit with 1 if anything changes")
	cobra.CheckErr(command.MarkFlagRequired("base"))

	command.RunE = func(command *cobra.Command, _ []string) error {
		space := &workspace{}
		defer space.close()
		if err := flags.open(command, space); err != nil {
			return err
		}
		baseFiles, err := space.openBase(command, flags.path, *base)
		if err != nil {
			return fmt.Errorf("--base %s: %w", report.Printable(*base), err)
		}
		if charts := space.options.Charts; charts != nil {
			charts.OnlyChanged = true
		}
		head, err := loadRepository(command, space.options)
		if err != nil {
			return err
		}
		before, err := space.loadBase(command, baseFiles, head)
		if err != nil {
			return fmt.Errorf("--base %s: %w", report.Printable(*base), err)
		}
		if err := space.checkFilter(command, filter, before, head.Units); err != nil {
			return errors.Join(err, asError(remark(command, head.Units)))
		}

		out := command.OutOrStdout()
		result := report.Diff{Gaps: diff.Gaps(before, head.Units), Faults: remark(command, head.Units)}
		changes, minor := diff.CompareAll(before, head.Units)
		result.NotBuilt, result.Minor = report.NotBuilt(head.Units), filter.changes(minor, before, head.Units)
		if result.Changes = filter.changes(changes, before, head.Units); *images {
			remarkUnrendered(command, head)
			result.Changes, result.Minor = diff.OnlyImages(result.Changes, before, head.Units), nil
		}
		result.Color = color.value == "always" || color.value == "auto" && isTerminal(out) && os.Getenv("NO_COLOR") == ""
		write := map[string]func(io.Writer) error{"text": result.Text, "markdown": result.Markdown, "json": result.JSON}[format.value]
		if err := errors.Join(write(out), asError(result.Faults)); err != nil || !*exitCode || len(result.Changes)+len(result.Minor)+len(result.Gaps) == 0 {
			return err
		}
		return errors.New("there are changes")
	}
	return command
}

// openBase gives the base's files. A base that is a folder of the work tree is taken out of that.
func (w *workspace) openBase(command *cobra.Command, path, base string) (*tree.Tree, error) {
	ctx := command.Context()
	info, err := os.Stat(base)
	isFolder := err == nil && info.IsDir()
	// No ref starts with a dot or a slash.
	if !strings.HasPrefix(base, ".") && !filepath.IsAbs(base) {
		switch commit, err := tree.Commit(ctx, path, base); {
		case err == nil && isFolder:
			return nil, usagef("it is both a folder and a Git ref; write ./%s or %s^0", base, base)
		case err == nil:
			files, closer, err := tree.FromGit(ctx, path, commit)
			if err == nil {
				w.closers = append(w.closers, closer)
			}
			return files, err
		case !isFolder:
			return nil, fmt.Errorf("it is no folder, and %w", err)
		}
	}
	if inner, inside := within(path, base); inside && inner != "." {
		w.options.Files = w.options.Files.Select(func(name string) (string, bool) { return name, !strings.HasPrefix(name, inner+"/") })
	}
	var files *tree.Tree
	if w.moved {
		base, files, err = w.openTop(command, base, true)
	} else {
		files, err = w.openFolder(ctx, base, "")
	}
	if err == nil && sameFolder(path, base) {
		return nil, usagef("it is the work tree itself, so nothing could differ; for the last commit, write HEAD")
	}
	return files, err
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// loadBase gives no Units for a base from before the cluster was added. Its faults are only notes, or no change could fix them.
func (w *workspace) loadBase(command *cobra.Command, files *tree.Tree, head *repo.Repository) ([]*repo.Unit, error) {
	options, root := w.baseOptions(files, head.Root, false), head.Root
	base, err := loadRepository(command, options)
	if errors.Is(err, repo.ErrNoRoot) && w.options.Root == "" {
		// The root may have moved.
		options.Root = ""
		base, err = loadRepository(command, options)
	}
	if errors.Is(err, repo.ErrNoRoot) {
		command.PrintErrf("note: the base has nothing in %s, so all is new\n", report.Printable(root))
		return nil, repo.RenderChanged(command.Context(), nil, head)
	} else if err != nil {
		return nil, err
	}
	if err := repo.RenderChanged(command.Context(), base, head); err != nil {
		return nil, err
	}
	for _, unit := range base.Units {
		if unit.State == repo.Failed {
			command.PrintErrln("note: the base does not build, so what it lacks shows as added:", report.Printable(unit.Findings[0].String()))
		}
	}
	return base.Units, nil
}
