package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
)

// filter narrows what a command prints. It sees only what is shown, so that it cannot be used to guess a secret.
type filter struct {
	namespaces, kinds []string
	selector          selectorFlag
}

type selectorFlag struct{ labels.Selector }

func (s *selectorFlag) Type() string { return "string" }

func (s *selectorFlag) Set(text string) (err error) {
	s.Selector, err = labels.Parse(text)
	return err
}

func addFilterFlags(command *cobra.Command) *filter {
	f := &filter{selector: selectorFlag{labels.Everything()}}
	command.Flags().StringSliceVarP(&f.namespaces, "namespace", "n", nil, "show only what is in this `NAMESPACE`")
	command.Flags().StringSliceVar(&f.kinds, "kind", nil, "show only this `KIND`, or KIND.GROUP")
	command.Flags().VarP(&f.selector, "selector", "l", "show only what has these `LABELS`, as for kubectl")
	return f
}

func (f *filter) passes(object *repo.Object) bool {
	id := object.ID()
	isKind := func(kind string) bool {
		return strings.EqualFold(kind, id.Kind) || strings.EqualFold(kind, id.Kind+"."+id.Group)
	}
	return (len(f.namespaces) == 0 || slices.Contains(f.namespaces, id.Namespace)) && (len(f.kinds) == 0 || slices.ContainsFunc(f.kinds, isKind)) &&
		(f.selector.Empty() || f.selector.Matches(labels.Set(object.Shown.GetLabels())))
}

func (f *filter) objects(objects []*repo.Object) []*repo.Object {
	return slices.DeleteFunc(objects, func(object *repo.Object) bool { return !f.passes(object) })
}

// changes keeps those whose object passes on either side.
func (f *filter) changes(changes []diff.Change, base, head []*repo.Unit) []diff.Change {
	passing := map[repo.ID]bool{}
	for _, object := range f.objects(knownObjects(slices.Concat(base, head))) {
		passing[object.ID()] = true
	}
	return slices.DeleteFunc(changes, func(change diff.Change) bool { return !passing[change.ID] })
}

func knownObjects(units []*repo.Unit) []*repo.Object {
	objects := repo.Objects(units)
	for _, unit := range units {
		objects = append(objects, unit.Partial()...)
	}
	return objects
}

// unmatched names the first value that no object passes, or else all, if none passes them together.
func (f *filter) unmatched(objects []*repo.Object) string {
	var names []string
	var parts []filter
	everything := selectorFlag{labels.Everything()}
	for _, namespace := range f.namespaces {
		names, parts = append(names, "--namespace "+namespace), append(parts, filter{namespaces: []string{namespace}, selector: everything})
	}
	for _, kind := range f.kinds {
		names, parts = append(names, "--kind "+kind), append(parts, filter{kinds: []string{kind}, selector: everything})
	}
	if !f.selector.Empty() {
		names, parts = append(names, "--selector "+f.selector.String()), append(parts, filter{selector: f.selector})
	}
	names = append(names, strings.Join(names, " with "))
	for i, part := range append(parts, *f) {
		if !slices.ContainsFunc(objects, part.passes) {
			return names[i]
		}
	}
	return ""
}

// checkFilter keeps a mistyped filter from passing for a diff with no changes.
func (w *workspace) checkFilter(command *cobra.Command, f *filter, base, head []*repo.Unit) error {
	name := f.unmatched(knownObjects(slices.Concat(base, head)))
	if charts := w.options.Charts; name != "" && charts != nil {
		// It may match in a release that is the same on both sides, and so was not rendered.
		charts.OnlyChanged = false
		whole, err := loadRepository(command, w.options)
		if err != nil {
			return err
		}
		name = f.unmatched(knownObjects(slices.Concat(base, whole.Units)))
	}
	if name != "" {
		return usagef("%q matches no object on either side", name)
	}
	return nil
}
