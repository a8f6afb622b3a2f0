package replication

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rules "inlay.dev/inlay/internal/replication"
)

// candidate is an object with a spec. It is a source, or else it looks like one of Replizieren's copies, which have no mark.
type candidate struct {
	*metav1.ObjectMeta
	rules.Spec
	// notAllowed means that its namespace may hold no sources.
	notAllowed bool
	// established means that marked copies name it.
	established bool
	// detached is one of Inlay's copies that has lost its source's name, and leftover one of Replizieren's that was not adopted.
	// Their annotations are another's, and say nothing about what they hold now.
	detached, leftover bool
	// follows is the source whose annotations it has, if it is not that source.
	follows *candidate
}

// sourceSet says which objects of one name are sources. It never changes once it is made.
type sourceSet struct {
	// sources are in the order in which they get a namespace that has no copy.
	sources []*candidate
	// candidates are by namespace.
	candidates map[string]*candidate
	// origins are the namespaces that hold a candidate or that a copy names.
	origins sets.Set[string]
}

func chooseSources(sameName []metav1.PartialObjectMetadata, leftoverIDs sets.Set[string], maySend func(namespace string) bool) *sourceSet {
	e := &sourceSet{candidates: map[string]*candidate{}, origins: sets.New[string]()}
	for i := range sameName {
		e.origins.Insert(originOf(&sameName[i]))
	}
	for i := range sameName {
		if object := &sameName[i].ObjectMeta; rules.HasSpec(object) {
			c := &candidate{ObjectMeta: object, Spec: rules.Parse(object.Annotations), notAllowed: !maySend(object.Namespace), established: e.origins.Has(object.Namespace)}
			c.detached = object.Annotations[placeKey] == object.Namespace
			c.leftover = !c.detached && leftoverIDs.Has(c.leftoverID())
			e.candidates[object.Namespace] = c
			e.origins.Insert(object.Namespace)
		}
	}

	firstByAnnotations := map[string]*candidate{}
	for _, c := range slices.SortedFunc(maps.Values(e.candidates), precedence) {
		if !c.AsksForCopies() {
			continue
		}
		annotationsKey := c.annotationsKey()
		if first := firstByAnnotations[annotationsKey]; first != nil && (!c.established || !c.mayBeSource()) {
			c.follows = first
		} else if c.mayBeSource() {
			firstByAnnotations[annotationsKey] = cmp.Or(first, c)
			e.sources = append(e.sources, c)
		}
	}
	return e
}

func (c *candidate) mayBeSource() bool { return !c.notAllowed && !c.detached && !c.leftover }

// leftoverIDs lists the objects that lie where their annotations send copies and are not their source, now or at an earlier reconcile.
func (e *sourceSet) leftoverIDs() []string {
	var ids []string
	for _, c := range e.candidates {
		if c.leftover || c.follows != nil && (c.All || c.Names.Has(c.Namespace)) {
			ids = append(ids, c.leftoverID())
		}
	}
	return ids
}

// precedence puts the oldest first, except that a source which has copies stays one when it is created again.
func precedence(a, b *candidate) int {
	return cmp.Or(
		trueFirst(a.mayBeSource(), b.mayBeSource()),
		trueFirst(a.established, b.established),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		// Replizieren often copies within the second. Its copies lie where the list says, have no owner, and are written last.
		trueFirst(!a.Names.Has(a.Namespace), !b.Names.Has(b.Namespace)),
		trueFirst(len(a.OwnerReferences) > 0, len(b.OwnerReferences) > 0),
		cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)),
		cmp.Compare(a.ResourceVersion, b.ResourceVersion),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// annotationsKey is equal for a source and the copies that Replizieren made of it.
func (c *candidate) annotationsKey() string {
	compared := maps.Clone(c.Annotations)
	onlySelector := c.Annotations[rules.ListKey] == "" && c.Annotations[rules.AllKey] != "true"
	maps.DeleteFunc(compared, func(key, _ string) bool {
		return !strings.HasPrefix(key, rules.ReplizierenPrefix) && (key != rules.SelectorKey || !onlySelector)
	})
	return fmt.Sprintf("%q", compared)
}

// sourcesFor are the sources that want a copy in a namespace.
func (e *sourceSet) sourcesFor(namespace *metav1.ObjectMeta) []*candidate {
	return slices.DeleteFunc(slices.Clone(e.sources), func(source *candidate) bool { return !source.wants(namespace) })
}

func (c *candidate) wants(namespace *metav1.ObjectMeta) bool {
	return namespace.Name != c.Namespace && namespace.DeletionTimestamp == nil && c.Selects(namespace)
}

// mayAdopt reports whether an unmarked object can be a copy of source, if its data is equal too.
func (e *sourceSet) mayAdopt(source *candidate, object *metav1.ObjectMeta) bool {
	judged := e.candidates[object.Namespace]
	return judged != nil && judged.follows == source && judged.ResourceVersion == object.ResourceVersion &&
		len(object.OwnerReferences) == 0 && !object.CreationTimestamp.Before(&source.CreationTimestamp)
}
