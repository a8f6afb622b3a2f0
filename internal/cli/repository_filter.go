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
	objects, passing := repo.Objects(slices.Concat(base, head)), map[repo.ID]bool{}
	for _, unit := range base {
		objects = append(objects, unit.Partial()...)
	}
	for _, object := range f.objects(objects) {
		passing[object.ID()] = true
	}
	return slices.DeleteFunc(changes, func(change diff.Change) bool { return !passing[change.ID] })
}
