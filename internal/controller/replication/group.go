package replication

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/kube"
	rules "inlay.dev/inlay/internal/replication"
)

// reconcileGroup chooses the sources, and queues each place that has or should have a copy.
func (r *reconciler) reconcileGroup(ctx context.Context, name request) error {
	// From here on changes to the group wake it, so none falls between the read and the choice of sources.
	group := r.groups.open(name)
	sameName, err := r.cluster.CachedMetadata(ctx, name.Kind, client.MatchingFields{nameIndex: name.Name})
	if err != nil {
		return err
	}
	leftoverIDs, err := r.leftovers.load(ctx, name)
	if err != nil {
		return err
	}
	if len(sameName) == 0 {
		r.groups.forget(name)
		return r.leftovers.save(ctx, name, nil)
	}
	chosen := chooseSources(sameName, sets.New(leftoverIDs...), r.maySend)
	places := group.install(chosen)

	listed, err := r.cluster.CachedMetadata(ctx, kube.NamespaceKind)
	if err != nil {
		return err
	}
	namespaces := make(map[string]*metav1.ObjectMeta, len(listed))
	for i := range listed {
		namespace := &listed[i].ObjectMeta
		if namespaces[namespace.Name] = namespace; len(chosen.sourcesFor(namespace)) > 0 {
			places.Insert(namespace.Name)
		}
	}
	for i := range sameName {
		if isMarked(&sameName[i]) {
			places.Insert(sameName[i].Namespace)
		}
	}
	for namespace := range places {
		r.queue.Add(within(name, namespace))
	}

	var warnings []warning
	for _, c := range chosen.candidates {
		warnings = append(warnings, c.warnings(namespaces)...)
	}
	group.warned = r.warn(ctx, name.Kind, group.warned, warnings)
	return r.leftovers.save(ctx, name, chosen.leftoverIDs())
}

func (c *candidate) warnings(namespaces map[string]*metav1.ObjectMeta) []warning {
	switch own := namespaces[c.Namespace]; {
	case c.follows != nil && (own == nil || c.follows.wants(own)):
		// Its place adopts it, or tells the source why not.
		return nil
	case c.follows != nil:
		return []warning{c.warning(reasonNotASource, "not copied: its namesake in the namespace %s has the same annotations, and is the source", c.follows.Namespace)}
	case c.notAllowed && c.AsksForCopies():
		return []warning{c.warning(reasonNotASource, "not copied: the namespace %s is not in --replication-source-namespaces", c.Namespace)}
	case c.detached && c.AsksForCopies():
		return []warning{c.warning(reasonNotASource, "not copied: it was a copy; to make it a source, remove %s", placeKey)}
	case c.leftover:
		return []warning{c.warning(reasonNotASource, "not copied: it was a copy; to make it a source, change its %s annotations", rules.ReplizierenPrefix)}
	}

	var warnings []warning
	if len(c.Faults) > 0 {
		warnings = append(warnings, c.warning(reasonInvalid, "%s", strings.Join(c.Faults, "; ")))
	}
	var unavailable []string
	for _, name := range sets.List(c.Names) {
		if namespace := namespaces[name]; namespace == nil {
			unavailable = append(unavailable, fmt.Sprintf("the namespace %s does not exist", name))
		} else if name != c.Namespace && rules.Refuses(namespace) {
			unavailable = append(unavailable, fmt.Sprintf("the namespace %s refuses copies", name))
		}
	}
	if len(unavailable) > 0 {
		warnings = append(warnings, c.warning(reasonUnavailable, "%s", strings.Join(unavailable, "; ")))
	}
	return warnings
}
