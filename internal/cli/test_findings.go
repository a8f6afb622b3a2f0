package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/offline/repo/settings"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// test judges the root that was given or found, or else each that .inlay.yaml lists. base may be nil.
func (w *workspace) test(command *cobra.Command, base *tree.Tree) (result report.Test, err error) {
	roots := w.options.Settings.Roots
	if w.options.Root != "" || len(roots) == 0 {
		roots = []string{w.options.Root}
	}
	var byRoot [][]repo.Finding
	var off, old int
	for _, root := range roots {
		options := w.options
		options.Root = root
		head, err := loadRepository(command, options)
		if err != nil {
			return result, err
		}
		all, dropped := repo.AtLevels(head.Test(command.Context(), repositoryChecks()...), options.Settings)
		findings := all
		if base != nil && (len(all) > 0 || slices.ContainsFunc(head.Units, (*repo.Unit).IsUntested)) {
			units, before, err := w.testBase(command, base, head.Root)
			if err != nil {
				return result, fmt.Errorf("--base: %w", err)
			}
			findings = repo.NewSince(before, all)
			untested, quiet := repo.AtLevels(repo.Untested(units, head.Units, findings), options.Settings)
			off, old = off+quiet, old+len(all)-len(findings)
			findings = append(findings, untested...)
		}
		off += dropped
		result.Units, byRoot = append(result.Units, head.Units...), append(byRoot, findings)
	}
	result.Findings = repo.Group(roots, byRoot)
	if off > 0 {
		result.LeftOut = append(result.LeftOut, report.Count(off, "finding")+" that "+settings.FileName+" turns off")
	}
	if old > 0 {
		result.LeftOut = append(result.LeftOut, report.Count(old, "finding")+" that the base has too")
	}
	return result, nil
}

// testBase gives nothing for a base from before the cluster was added.
func (w *workspace) testBase(command *cobra.Command, files *tree.Tree, root string) ([]*repo.Unit, []repo.Finding, error) {
	// The change that adopts .inlay.yaml brings no fault by that.
	options := w.baseOptions(files, root, true)
	base, err := loadRepository(command, options)
	if errors.Is(err, repo.ErrNoRoot) {
		command.PrintErrf("note: the base has nothing in %s, so all is new\n", report.Printable(root))
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	findings, _ := repo.AtLevels(base.Test(command.Context(), repositoryChecks()...), options.Settings)
	return base.Units, findings, nil
}
