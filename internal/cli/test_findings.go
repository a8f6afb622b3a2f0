package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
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
	var tested []*repo.Repository
	var off, old, unrendered int
	for _, root := range roots {
		options := w.options
		options.Root = root
		head, err := loadRepository(command, options)
		if err == nil && base != nil && options.Charts == nil {
			// A change can break these with no trace in any manifest.
			if options.Charts = head.OwnCharts(); options.Charts != nil {
				head, err = loadRepository(command, options)
			}
		}
		if err != nil {
			return result, err
		}
		all, dropped := repo.AtLevels(head.Test(command.Context(), repositoryChecks()...), options.Settings)
		findings := all
		if base != nil {
			units, before, err := w.testBase(command, base, head.Root, options.Charts)
			if err != nil && (len(all) > 0 || slices.ContainsFunc(head.Units, (*repo.Unit).IsUntested) || command.Context().Err() != nil) {
				return result, fmt.Errorf("--base: %w", err)
			} else if err != nil {
				// The change that mends the base must pass.
				result.LeftOut = append(result.LeftOut, "whether the change removes what is still needed, since the base does not load")
			}
			findings = repo.NewSince(before, all)
			old += len(all) - len(findings)
			removals, quietRemovals := repo.AtLevels(head.StillNeeded(command.Context(), diff.Pruned(units, head.Units)), options.Settings)
			findings = repo.WithRemovals(findings, removals)
			untested, quiet := repo.AtLevels(repo.Untested(units, head.Units, findings), options.Settings)
			off, findings = off+quiet+quietRemovals, append(findings, untested...)
		}
		off, tested = off+dropped, append(tested, head)
		unrendered += len(slices.DeleteFunc(head.Releases(), func(release repo.Release) bool { return release.Unit != nil }))
		result.Units, byRoot = append(result.Units, head.Units...), append(byRoot, findings)
	}
	result.Findings = repo.Group(roots, byRoot)
	if w.options.Root == "" && len(w.options.Settings.Roots) > 0 {
		// A base that has this finding too excuses nothing: any change to that cluster goes untested.
		unlisted, quiet := repo.AtLevels(repo.Unlisted(tested), w.options.Settings)
		result.Findings, off = append(result.Findings, unlisted...), off+quiet
	}
	if unrendered > 0 && w.options.Charts == nil {
		result.LeftOut = append(result.LeftOut, "what the charts of "+report.Count(unrendered, "HelmRelease")+" make; --charts tests that")
	}
	if off > 0 {
		result.LeftOut = append(result.LeftOut, report.Count(off, "finding")+" that "+settings.FileName+" turns off")
	}
	if old > 0 {
		result.LeftOut = append(result.LeftOut, report.Count(old, "finding")+" that the base has too")
	}
	return result, nil
}

// testBase gives nothing for a base from before the cluster was added.
func (w *workspace) testBase(command *cobra.Command, files *tree.Tree, root string, charts *repo.Charts) ([]*repo.Unit, []repo.Finding, error) {
	// The change that adopts .inlay.yaml brings no fault by that.
	options := w.baseOptions(files, root, true)
	options.Charts = charts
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
