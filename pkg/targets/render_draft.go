package targets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/pkg/template"
)

// draft is a target while Render composes it. Every write passes through it, so that no form of template escapes a check.
// A write names its origin, the spec path with which an error about it starts. A key that a template made may itself be
// a value, so the draft's errors name no keys.
type draft struct {
	es     *v1.ExternalSecret
	target v1.TargetReference
	schema template.Schema
	budget *budget.Budget
	object *unstructured.Unstructured

	labels, annotations map[string]string
	finalizers          []string
	// keys is the content of a Secret or ConfigMap.
	keys map[string]keyContent
	// writes is the history of the fields of any other kind.
	writes writeLog
	// credentialOrigin is the last write that set a Secret's type or named a ServiceAccount.
	credentialOrigin string
}

func newDraft(in Input) *draft {
	es := in.ExternalSecret
	return &draft{
		es: es, target: es.TargetReference(), schema: in.Schema, budget: in.Budget, object: blank(es),
		labels: map[string]string{}, annotations: map[string]string{}, keys: map[string]keyContent{},
		writes: writeLog{latest: map[string]int{}, padded: map[string]int{}, bySelector: map[string]bool{}},
	}
}

// isFree reports whether the path leads into fields whose shape only the target's own schema knows.
func (d *draft) isFree(path fieldpath.Path) bool {
	return !isKeyValue(d.object) && path[0].Key != "metadata" && !isReserved(path)
}

// set replaces what is at path. Labels, annotations, finalizers and the keys of a Secret or ConfigMap only ever add up.
func (d *draft) set(origin string, path fieldpath.Path, value any) error {
	err := d.budget.Spend(d.writeCost(path, value))
	switch {
	case err != nil:
	case d.isFree(path):
		err = d.setFree(origin, path, value)
	default:
		root := map[string]any{}
		if err = path.Set(root, value); err == nil {
			err = d.addKnownField(origin, path[0].Key, root[path[0].Key])
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

func (d *draft) setFree(origin string, path fieldpath.Path, value any) error {
	if err := d.prepare(origin, path); err != nil {
		return err
	}
	if selector := path[len(path)-1].Selector; selector != "" {
		item, _ := path.Get(d.object.Object)
		value = layOver(selectorFields(selector, item), value)
	}
	d.writes.add(origin, path)
	return cmp.Or(path.Set(d.object.Object, value), d.checkStillSelected(path))
}

// merge sets each of the fields in the map at path. Whatever else is there gives way.
func (d *draft) merge(origin string, path fieldpath.Path, fields map[string]any) error {
	present, _ := path.Get(d.object.Object)
	if _, isMap := present.(map[string]any); !d.isFree(path) || present != nil && !isMap {
		return d.set(origin, path, fields)
	}
	if len(fields) == 0 && hasIndex(path) {
		// There is no place to list as ours, and a padded list with none would count as written whole.
		return nil
	}
	if err := d.mergeFree(origin, path, fields); err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

func (d *draft) mergeFree(origin string, path fieldpath.Path, fields map[string]any) error {
	if err := d.budget.Spend(d.writeCost(path, fields)); err != nil {
		return err
	}
	if err := d.prepare(origin, path); err != nil {
		return err
	}
	present, _ := path.Get(d.object.Object)
	into, _ := present.(map[string]any)
	if into == nil {
		into = make(map[string]any, len(fields))
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		into[key] = fields[key]
		d.writes.add(origin, childPath(path, key))
	}
	if present == nil {
		return path.Set(d.object.Object, into)
	}
	return d.checkStillSelected(path)
}

// addManifest lays a whole object over the fetched values.
func (d *draft) addManifest(origin string, manifest map[string]any) error {
	// In this order stringData wins over data, as it does on the API server.
	for _, field := range slices.Sorted(maps.Keys(manifest)) {
		value := manifest[field]
		if d.target.IsSecret() && field == "data" {
			if err := d.addKeys(value, true); err != nil {
				return fmt.Errorf("%s: data: %w", origin, err)
			}
			continue
		}
		path := fieldpath.Path{{Key: field}}
		if d.isFree(path) {
			value = layOver(d.object.Object[field], value)
		}
		if value == nil {
			continue
		}
		if err := d.set(origin, path, value); err != nil {
			return err
		}
	}
	return nil
}

func layOver(under, over any) any {
	lower, lowerIsMap := under.(map[string]any)
	upper, upperIsMap := over.(map[string]any)
	if !lowerIsMap || !upperIsMap {
		return over
	}
	for key, value := range upper {
		lower[key] = layOver(lower[key], value)
	}
	return lower
}

// addKnownField takes a top-level field whose shape Kubernetes fixes.
func (d *draft) addKnownField(origin, field string, value any) error {
	switch field {
	case "apiVersion":
		return unchanged(field, value, d.target.APIVersion)
	case "kind":
		return unchanged(field, value, d.target.Kind)
	case "status":
		return unchanged(field, value, "")
	case "metadata":
		return d.addMetadata(origin, value)
	}
	return d.addKeyValueField(origin, field, value)
}

// finish runs the checks that need the whole object, and gives it its wire form.
func (d *draft) finish() (*Desired, error) {
	selected := d.writes.selected()
	if err := checkSelected(selected, d.object.Object, "the templates' output"); err != nil {
		return nil, err
	}
	if err := d.writes.checkText(d.object.Object); err != nil {
		return nil, err
	}
	if err := d.finishMetadata(); err != nil {
		return nil, err
	}
	if d.target.IsSecret() {
		if err := d.checkSecret(); err != nil {
			return nil, err
		}
	}
	if err := d.finishKeys(); err != nil {
		return nil, err
	}
	return &Desired{Object: d.object, indexed: d.writes.indexed(), selected: selected}, nil
}
