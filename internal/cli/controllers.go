package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
)

// controllerKind is a controller that --controllers can name.
type controllerKind struct {
	name      string
	byDefault bool
	// crdGroups are the API groups of the CRDs that it needs.
	crdGroups []string
	// foreignCRDs says where to get those that are another project's.
	foreignCRDs string
	add         func(context.Context, *process) error
}

func allControllers() []controllerKind {
	return []controllerKind{
		{name: "externalsecret", byDefault: true, crdGroups: []string{v1.GroupVersion.Group, v1alpha1.GroupVersion.Group}, add: addExternalSecrets},
		{name: "rollout", byDefault: true, add: addRollouts},
		{name: "replication", add: addReplication},
		{name: "kustomization", foreignCRDs: "Flux's, which `flux install` brings", add: addKustomizations},
		{name: "state", crdGroups: []string{"datapio.co"}, add: addStateReconcilers},
	}
}

// controllerSet is the value of --controllers.
type controllerSet struct {
	chosen []controllerKind
}

func controllersFlag(flags *pflag.FlagSet) *controllerSet {
	set := &controllerSet{chosen: slices.DeleteFunc(allControllers(), func(kind controllerKind) bool { return !kind.byDefault })}
	flags.Var(set, "controllers", "the controllers, of "+controllerNames(allControllers()))
	return set
}

func (s *controllerSet) Type() string   { return "names" }
func (s *controllerSet) String() string { return controllerNames(s.chosen) }

func (s *controllerSet) Set(list string) error {
	names := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, name := range names {
		if !slices.ContainsFunc(allControllers(), func(kind controllerKind) bool { return kind.name == name }) {
			return fmt.Errorf("%q is not one of %s", name, controllerNames(allControllers()))
		}
	}
	s.chosen = slices.DeleteFunc(allControllers(), func(kind controllerKind) bool { return !slices.Contains(names, kind.name) })
	return nil
}

func (s *controllerSet) crdGroups() []string {
	var groups []string
	for _, kind := range s.chosen {
		groups = append(groups, kind.crdGroups...)
	}
	return groups
}

func controllerNames(kinds []controllerKind) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.name)
	}
	return strings.Join(names, ",")
}
