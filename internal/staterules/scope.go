package staterules

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const everyNamespace = "*"

// Scope tells which objects of its kind a rule observes.
type Scope struct {
	rule       *Rule
	namespaced bool
	home       string
}

// Scope completes the rule with whether its kind is namespaced, and with the controller's own namespace.
func (r *Rule) Scope(namespaced bool, home string) (Scope, error) {
	if namespaced && r.namespaces == nil {
		return Scope{}, fmt.Errorf(`spec.observe.namespaces: %s is namespaced, so give "*" or a list`, r.Kind.Kind)
	}
	return Scope{rule: r, namespaced: namespaced, home: home}, nil
}

// Namespaces are those to list. The empty name stands for the whole cluster.
func (s Scope) Namespaces() []string {
	if !s.namespaced || s.everywhere() {
		return []string{metav1.NamespaceAll}
	}
	return s.rule.namespaces
}

// Includes reports whether the rule observes an object of its kind. One that is being deleted is past fixing.
func (s Scope) Includes(object metav1.Object) bool {
	switch {
	case object.GetDeletionTimestamp() != nil || !s.rule.Selector.Matches(labels.Set(object.GetLabels())):
		return false
	case s.namespaced:
		return s.covers(object.GetNamespace())
	case s.rule.Kind.GroupKind() == schema.GroupKind{Kind: "Namespace"}:
		return s.covers(object.GetName())
	}
	return true
}

func (s Scope) covers(namespace string) bool {
	protected := namespace == metav1.NamespaceSystem || namespace == s.home
	return s.everywhere() && !protected || slices.Contains(s.rule.namespaces, namespace)
}

func (s Scope) everywhere() bool {
	return s.rule.namespaces == nil || slices.Contains(s.rule.namespaces, everyNamespace)
}

func parseNamespaces(text []byte) ([]string, error) {
	if string(text) == `"*"` {
		return []string{everyNamespace}, nil
	}
	var names []string
	if json.Unmarshal(text, &names) != nil {
		return nil, errors.New(`spec.observe.namespaces: must be "*" or a list of names`)
	}
	for i, name := range names {
		if name != everyNamespace && len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("spec.observe.namespaces[%d]: %q cannot be the name of a namespace", i, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
