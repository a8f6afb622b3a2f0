package targets

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// fieldSet is a tree from metadata.managedFields. A key is "f:" and a field's name, "k:" and the keys of a list item,
// "v:" and a list item's value, or "." for the node itself.
type fieldSet map[string]fieldSet

// at gives the subtree under these fields, or nil if nothing there is in the set.
func (s fieldSet) at(fields ...string) fieldSet {
	for _, field := range fields {
		s = s["f:"+field]
	}
	return s
}

// item gives the subtree of one item of a list, or nil if the item is not in the set.
func (s fieldSet) item(item any) fieldSet {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return s["v:"+string(canonical(item))]
	}
	for key, children := range s {
		var identity map[string]json.RawMessage
		if text, isItem := strings.CutPrefix(key, "k:"); !isItem || json.Unmarshal([]byte(text), &identity) != nil {
			continue
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(identity)), func(name string) bool { return !sameJSON(identity[name], fields[name]) }) {
			return children
		}
	}
	return nil
}

// manager is one entry of metadata.managedFields.
type manager struct {
	name    string
	applies bool
	time    time.Time
	fields  fieldSet
}

// isExternalSecret reports whether the manager is some ExternalSecret, under Inlay or External Secrets Operator.
func (m manager) isExternalSecret() bool {
	return m.name == v1.OperatorFieldManager || strings.HasPrefix(m.name, v1.FieldManagerPrefix)
}

// wroteMarks also holds for whatever restored or copied a target, and so became the manager of all that it had.
func (m manager) wroteMarks() bool {
	return m.isExternalSecret() || m.fields.at("metadata", "labels", v1.LabelManaged) != nil
}

// managersOf leaves out the writes to subresources, which are no part of a target.
func managersOf(live *unstructured.Unstructured) (managers []manager) {
	for _, entry := range live.GetManagedFields() {
		parsed := manager{name: entry.Manager, applies: entry.Operation == metav1.ManagedFieldsOperationApply}
		// The API server wrote the tree. If it were unreadable, owning nothing removes nothing.
		if entry.Subresource != "" || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &parsed.fields) != nil {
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
		if binary := manager.fields.at("binaryData"); owners.keyValue && binary != nil {
			maps.Copy(binary, manager.fields.at("data"))
			manager.fields["f:data"] = binary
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

func (o ownership) depthOfClaim(set fieldSet, path fieldpath.Path) int {
	for depth, step := range path {
		// To have made an empty map is written as owning an atomic one is, but metadata and keys are never atomic.
		if len(set) == 0 && depth > 0 && !o.keyValue && path[0].Key != "metadata" {
			return depth
		}
		if step.IsIndex {
			item, _ := path[:depth+1].Get(o.root)
			set = set.item(item)
		} else {
			set = set.at(step.Key)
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
