package targets

import (
	"bytes"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// below gives the part of a set under one step: empty if the set has only the step itself, and nil if it lacks that too.
func below(set *smd.Set, step smd.PathElement) *smd.Set {
	if children, found := set.Children.Get(step); found {
		return children
	}
	if set.Members.Has(step) {
		return smd.NewSet()
	}
	return nil
}

// belowItem is below for an item of a list.
func belowItem(set *smd.Set, item any) *smd.Set {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return below(set, smd.ValueElement(value.NewValueInterface(item)))
	}
	differs := func(key value.Field) bool { return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name])) }
	for _, step := range slices.AppendSeq(slices.Collect(set.Children.All()), set.Members.All()) {
		if step.Key != nil && !slices.ContainsFunc(*step.Key, differs) {
			return below(set, step)
		}
	}
	return nil
}

// manager is one entry of metadata.managedFields.
type manager struct {
	name    string
	applies bool
	time    time.Time
	fields  *smd.Set
}

// isExternalSecret reports whether the manager is some ExternalSecret, under Inlay or External Secrets Operator.
func (m manager) isExternalSecret() bool {
	return m.name == v1.OperatorFieldManager || strings.HasPrefix(m.name, v1.FieldManagerPrefix)
}

// wroteMarks also holds for whatever restored or copied a target, and so became the manager of all that it had.
func (m manager) wroteMarks() bool {
	return m.isExternalSecret() || m.fields.Has(smd.MakePathOrDie("metadata", "labels", v1.LabelManaged))
}

// managersOf leaves out the writes to subresources, which are no part of a target.
func managersOf(live *unstructured.Unstructured) (managers []manager) {
	for _, entry := range live.GetManagedFields() {
		parsed := manager{name: entry.Manager, applies: entry.Operation == metav1.ManagedFieldsOperationApply, fields: smd.NewSet()}
		// The API server wrote the tree. If it were unreadable, owning nothing removes nothing.
		if entry.Subresource != "" || entry.FieldsV1 == nil || parsed.fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		if entry.Time != nil {
			parsed.time = entry.Time.Time
		}
		managers = append(managers, parsed)
	}
	return managers
}

// claim is a manager's hold on a field, or on an atomic map or list around it.
type claim struct {
	manager
	path fieldpath.Path
}

// ownership says who manages the fields of a live object.
type ownership struct {
	managers []manager
	root     map[string]any
	keyValue bool
}

func ownershipOf(live *unstructured.Unstructured, root field) ownership {
	owners := ownership{managers: managersOf(live), root: root.fields(), keyValue: isKeyValue(live)}
	for _, manager := range owners.managers {
		if binary := below(manager.fields, smd.FieldNameElement("binaryData")); owners.keyValue && binary != nil {
			data := manager.fields.Children.Descend(smd.FieldNameElement("data"))
			*data = *data.Union(binary)
		}
	}
	return owners
}

// claims lists the closest claims on the field at path, which need not exist.
func (o ownership) claims(path fieldpath.Path) (closest []claim) {
	for _, manager := range o.managers {
		depth := o.depthOfClaim(manager.fields, path)
		if depth == 0 || len(closest) > 0 && depth < len(closest[0].path) {
			continue
		}
		if len(closest) > 0 && depth > len(closest[0].path) {
			closest = nil
		}
		closest = append(closest, claim{manager, path[:depth]})
	}
	return closest
}

func (o ownership) depthOfClaim(set *smd.Set, path fieldpath.Path) int {
	for depth, step := range path {
		// To have made an empty map is written as owning an atomic one is, but metadata and keys are never atomic.
		if set.Empty() && depth > 0 && !o.keyValue && path[0].Key != "metadata" {
			return depth
		}
		if step.IsItem() {
			item, _ := path[:depth+1].Get(o.root)
			set = belowItem(set, item)
		} else {
			set = below(set, smd.FieldNameElement(step.Key))
		}
		if set == nil {
			return 0
		}
	}
	return len(path)
}

// LastWriter names the latest field manager of live, if that is not the ExternalSecret.
func LastWriter(es *v1.ExternalSecret, live *unstructured.Unstructured) string {
	if live == nil {
		return ""
	}
	var last manager
	for _, manager := range managersOf(live) {
		// Times are in whole seconds.
		if manager.time.After(last.time) || manager.time.Equal(last.time) && manager.name != es.FieldManager() {
			last = manager
		}
	}
	if last.name == es.FieldManager() {
		return ""
	}
	return last.name
}

// LastWritten is when an ExternalSecret last changed live or, if that is not known, when live was created.
func LastWritten(live *unstructured.Unstructured) time.Time {
	last := live.GetCreationTimestamp().Time
	for _, manager := range managersOf(live) {
		if manager.isExternalSecret() && manager.time.After(last) {
			last = manager.time
		}
	}
	return last
}
