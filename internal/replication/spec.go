// Package replication says which namespaces get a copy of a Secret or ConfigMap. It is pure, and serves the controller and the repository commands.
package replication

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"inlay.dev/inlay/internal/kube"
)

// The annotations that users write.
const (
	ReplizierenPrefix = "replizieren.dev/"
	ListKey           = ReplizierenPrefix + "replicate"
	AllKey            = ReplizierenPrefix + "replicate-all"
	SelectorKey       = "inlay.dev/replicate-selector"
	DeletionKey       = "inlay.dev/replica-deletion"
	// AcceptKey is a Namespace's label or annotation.
	AcceptKey = "inlay.dev/accept-replicas"
)

// Spec is what an object's annotations ask for.
type Spec struct {
	All      bool
	Names    sets.Set[string]
	selector labels.Selector
	Deletes  bool
	// Faults are what could not be understood. They quote nothing, since a template can put a value into an annotation.
	Faults []string
}

// HasSpec reports whether an object that is no copy says anything about being copied.
func HasSpec(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	_, isCopy := annotations[kube.AnnotationReplicaOf]
	return !isCopy && (annotations[ListKey] != "" || annotations[AllKey] != "" || annotations[SelectorKey] != "")
}

// Parse reads the annotations of a source.
func Parse(annotations map[string]string) Spec {
	var s Spec
	value := func(key string) string { return strings.TrimSpace(annotations[key]) }
	list, all := value(ListKey), value(AllKey)
	notAll := strings.EqualFold(all, "false")

	// Any other spelling of true copied nothing under Replizieren, and must not begin to reach every namespace.
	if all != "" && all != "true" && !notAll {
		s.fault(`%s must be "true" or "false"`, AllKey)
	}
	switch strings.ToLower(value(DeletionKey)) {
	case "delete":
		s.Deletes = true
	case "", "retain":
	default:
		s.fault("%s must be Delete or Retain", DeletionKey)
	}

	switch {
	case all == "true", all == "" && list == "true":
		s.All = true
	case strings.EqualFold(list, "false"):
		return s
	case list != "true" || notAll:
		s.parseNames(list)
	}
	if text := value(SelectorKey); text != "" {
		// Beside "all" a selector can only be meant to narrow it.
		s.All = false
		var err error
		if s.selector, err = labels.Parse(strings.Trim(text, ",")); err != nil || s.selector.Empty() {
			s.selector = nil
			s.fault(`%s must be a label selector, such as "team=shop,stage in (test,live)"`, SelectorKey)
		}
	}
	return s
}

func (s *Spec) parseNames(list string) {
	s.Names = sets.New[string]()
	for i, entry := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		switch name := strings.TrimSpace(entry); {
		case name == "":
		case len(validation.IsDNS1123Label(name)) > 0:
			s.fault("entry %d of %s is not a namespace's name; names are in lower case, with commas between them", i+1, ListKey)
		default:
			s.Names.Insert(name)
		}
	}
}

func (s *Spec) fault(format string, args ...any) {
	s.Faults = append(s.Faults, fmt.Sprintf(format, args...))
}

// AsksForCopies reports whether any namespace could be selected.
func (s *Spec) AsksForCopies() bool { return s.All || len(s.Names) > 0 || s.selector != nil }

// Selects reports whether a namespace is to have a copy.
func (s *Spec) Selects(namespace metav1.Object) bool {
	return !Refuses(namespace) && (s.All || s.Names.Has(namespace.GetName()) || s.selector != nil && s.selector.Matches(labels.Set(namespace.GetLabels())))
}

// Refuses takes any value but true for a refusal, so that a mistyped one lets nothing in.
func Refuses(namespace metav1.Object) bool {
	for _, entries := range []map[string]string{namespace.GetLabels(), namespace.GetAnnotations()} {
		if value, set := entries[AcceptKey]; set && !strings.EqualFold(strings.TrimSpace(value), "true") {
			return true
		}
	}
	return false
}
