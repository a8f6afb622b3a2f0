package targets

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// draft is a target while Render composes it. Every write passes through it, so that no form of template escapes a check.
// A write names its origin, the spec path with which an error about it starts. A key that a template made may itself be
// a value, so the draft's errors name no keys.
type draft struct {
	es     *v1.ExternalSecret
	target v1.TargetReference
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

func newDraft(es *v1.ExternalSecret) *draft {
	return &draft{
		es: es, target: es.TargetReference(), object: blank(es),
		labels: map[string]string{}, annotations: map[string]string{}, keys: map[string]keyContent{},
		writes: writeLog{latest: map[string]int{}, padded: map[string]int{}},
	}
}

// isFree reports whether the path leads into fields whose shape only the target's own schema knows.
func (d *draft) isFree(path fieldpath.Path) bool {
	return !isKeyValue(d.object) && path[0].Key != "metadata" && !isReserved(path)
}

// set replaces what is at path. Labels, annotations, finalizers and the keys of a Secret or ConfigMap only ever add up.
func (d *draft) set(origin string, path fieldpath.Path, value any) error {
	var err error
	if d.isFree(path) {
		d.writes.noteList(d.object.Object, path)
		d.writes.add(origin, path)
		err = path.Set(d.object.Object, value)
	} else {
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

// merge sets each of the fields in the map at path. Whatever else is there gives way.
func (d *draft) merge(origin string, path fieldpath.Path, fields map[string]any) error {
	if !d.isFree(path) {
		return d.set(origin, path, fields)
	}
	present, _ := path.Get(d.object.Object)
	into, isMap := present.(map[string]any)
	switch {
	case present != nil && !isMap:
		return d.set(origin, path, fields)
	case len(fields) == 0 && outermostList(path) != nil:
		// There is no place to list as ours, and a padded list with none would count as written whole.
		return nil
	case into == nil:
		into = make(map[string]any, len(fields))
		d.writes.noteList(d.object.Object, path)
		if err := path.Set(d.object.Object, into); err != nil {
			return fmt.Errorf("%s: %w", origin, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		into[key] = fields[key]
		d.writes.add(origin, childPath(path, key))
	}
	return nil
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
	return &Desired{Object: d.object, indexed: d.writes.indexed()}, nil
}
