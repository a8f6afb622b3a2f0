package replication

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The annotations that users write.
const (
	replizierenPrefix = "replizieren.dev/"
	listKey           = replizierenPrefix + "replicate"
	allKey            = replizierenPrefix + "replicate-all"
	selectorKey       = "inlay.dev/replicate-selector"
	deletionKey       = "inlay.dev/replica-deletion"
	// acceptKey is a Namespace's label or annotation.
	acceptKey = "inlay.dev/accept-replicas"
)

// wish is what an object's annotations ask for.
type wish struct {
	all      bool
	names    sets.Set[string]
	selector labels.Selector
	deletes  bool
	// faults are what could not be understood. They quote nothing, since a template can put a value into an annotation.
	faults []string
}

// hasWish reports whether an object that is no copy says anything about being copied.
func hasWish(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	return !isMarked(object) && (annotations[listKey] != "" || annotations[allKey] != "" || annotations[selectorKey] != "")
}

func parseWish(annotations map[string]string) wish {
	var w wish
	value := func(key string) string { return strings.TrimSpace(annotations[key]) }
	list, all := value(listKey), value(allKey)
	notAll := strings.EqualFold(all, "false")

	// Any other spelling of true copied nothing under Replizieren, and must not begin to reach every namespace.
	if all != "" && all != "true" && !notAll {
		w.fault(`%s must be "true" or "false"`, allKey)
	}
	switch strings.ToLower(value(deletionKey)) {
	case "delete":
		w.deletes = true
	case "", "retain":
	default:
		w.fault("%s must be Delete or Retain", deletionKey)
	}

	switch {
	case all == "true", all == "" && list == "true":
		w.all = true
	case strings.EqualFold(list, "false"):
		return w
	case list != "true" || notAll:
		w.parseNames(list)
	}
	if text := value(selectorKey); text != "" {
		// Beside "all" a selector can only be meant to narrow it.
		w.all = false
		var err error
		if w.selector, err = labels.Parse(strings.Trim(text, ",")); err != nil || w.selector.Empty() {
			w.selector = nil
			w.fault(`%s must be a label selector, such as "team=shop,stage in (test,live)"`, selectorKey)
		}
	}
	return w
}

func (w *wish) parseNames(list string) {
	w.names = sets.New[string]()
	for i, entry := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		switch name := strings.TrimSpace(entry); {
		case name == "":
		case len(validation.IsDNS1123Label(name)) > 0:
			w.fault("entry %d of %s is not a namespace's name; names are in lower case, with commas between them", i+1, listKey)
		default:
			w.names.Insert(name)
		}
	}
}

func (w *wish) fault(format string, args ...any) {
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

func (w *wish) asksForCopies() bool { return w.all || len(w.names) > 0 || w.selector != nil }

func (w *wish) selects(namespace *metav1.ObjectMeta) bool {
	return !refuses(namespace) && (w.all || w.names.Has(namespace.Name) || w.selector != nil && w.selector.Matches(labels.Set(namespace.Labels)))
}

// refuses takes any value but true for a refusal, so that a mistyped one lets nothing in.
func refuses(namespace metav1.Object) bool {
	for _, entries := range []map[string]string{namespace.GetLabels(), namespace.GetAnnotations()} {
		if value, set := entries[acceptKey]; set && !strings.EqualFold(strings.TrimSpace(value), "true") {
			return true
		}
	}
	return false
}
