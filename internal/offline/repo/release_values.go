package repo

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/render"
)

// findValues reads spec.valuesFrom. The check of references reports an object that is missing, so here that is a reason to skip.
func (w *snapshot) findValues(ctx context.Context, unit *Unit, release *releasePlan) (skip string, err error) {
	release.texts, release.twinTexts = chart.Texts{}, chart.Texts{}
	for i, ref := range release.actual.Spec.ValuesFrom {
		if ref.Kind != v1.ConfigMapKind && ref.Kind != v1.SecretKind {
			return "", fmt.Errorf("spec.valuesFrom[%d].kind: must be ConfigMap or Secret", i)
		}
		found, key := w.content(ctx, ID{unit.key.Cluster, "", ref.Kind, unit.key.Namespace, ref.Name}, 0), ref.GetValuesKey()
		name := redactSecrets(ref.Kind+" "+ref.Name, unit.Definition)
		text, hasKey := found.actual[key]
		if !hasKey && found.more {
			text, hasKey = placeholder.For(key), true
		}
		switch release.absent = release.absent || !found.found; {
		case !hasKey && ref.Optional:
		case !found.found:
			return "its values are in " + name + ", which is not in the repository; give it with --existing", nil
		case !hasKey:
			return "", fmt.Errorf("spec.valuesFrom[%d]: %s has no key %s", i, name, key)
		case ref.TargetPath == "" && placeholder.In(text) && !chart.IsValues(text):
			release.lacks, release.unread = append(release.lacks, name), append(release.unread, text)
		default:
			release.texts[i] = text
			if twin, known := found.twin[key]; known && (ref.TargetPath != "" || chart.IsValues(twin)) {
				release.twinTexts[i] = twin
			} else if ref.TargetPath != "" {
				release.twinTexts[i] = placeholder.For("value")
			}
		}
	}
	return "", nil
}

// withMerged gives a HelmRelease and its twin with what ExternalSecrets write into them.
func (w *snapshot) withMerged(ctx context.Context, definition *Object, release *releasePlan) (actual, twin *unstructured.Unstructured) {
	actual, twin = definition.Real, definition.twin
	for _, writer := range w.writers[definition.key.withNamespace("")] {
		if writer.key.Kind != clusterExternalSecretKind && writer.key.Namespace != definition.key.Namespace {
			continue
		}
		rendered := w.render(ctx, writer)
		index := slices.IndexFunc(rendered.targets, func(target *Object) bool { return target.key == definition.key })
		lacking := index < 0 && rendered.incomplete
		if index >= 0 {
			actual, lacking = mergeTarget(actual, rendered.targets[index].Real, writer.Real)
			twin, _ = mergeTarget(twin, rendered.targets[index].twin, writer.twin)
		}
		if lacking {
			release.lacks, release.unread = append(release.lacks, writer.key.Kind+" "+writer.ID().Name), append(release.unread, fmt.Sprint(writer.Real.Object["spec"]))
		}
	}
	return actual, twin
}

// mergeTarget gives a copy of an object with the spec of a target merged into it, and whether that has keys which are not known.
func mergeTarget(object, target, writer *unstructured.Unstructured) (_ *unstructured.Unstructured, lacking bool) {
	object, rest := object.DeepCopy(), target.DeepCopy()
	mergeField := func(old, written any) any { return mergeField(old, written, &lacking) }
	if es, _ := externalSpec(&Object{Real: writer, key: idOf(writer, "")}); es.Spec.Target.Template != nil {
		for _, entry := range es.Spec.Target.Template.TemplateFrom {
			// Rendering reports a path that does not parse, and checkItems an item that is not there.
			path, _ := fieldpath.Parse(entry.Target)
			if item := slices.IndexFunc(path, fieldpath.Step.IsItem); item > 0 {
				if value, written := path.Get(target.Object); written {
					old, _ := path.Get(object.Object)
					_ = path.Set(object.Object, mergeField(old, value))
				}
				path[:item].Delete(rest.Object)
			}
		}
	}
	if spec := rest.Object["spec"]; spec != nil {
		// The values are a map, even before there are any.
		object.Object["spec"] = mergeField(mergeField(map[string]any{"values": map[string]any{}}, object.Object["spec"]), spec)
	}
	return object, lacking
}

// mergeField keeps the keys and items of others, as the controller does.
func mergeField(old, written any, lacking *bool) any {
	switch written := written.(type) {
	case nil:
		if _, isMap := old.(map[string]any); isMap {
			return old
		}
	case map[string]any:
		fields, isMap := old.(map[string]any)
		result := map[string]any{}
		maps.Copy(result, fields)
		for key, value := range written {
			// A preview writes a placeholder that is a whole template as its own key, since the value may be a map.
			switch isWhole := len(written) == 1 && placeholder.Is(key) && placeholder.In(value); {
			case strings.HasPrefix(key, render.UnknownKeys), isWhole && isMap:
				*lacking = true
			case isWhole:
				return value
			default:
				result[key] = mergeField(fields[key], value, lacking)
			}
		}
		return result
	case []any:
		items, _ := old.([]any)
		result := append([]any{}, items...)
		for _, item := range written {
			if !slices.ContainsFunc(items, func(other any) bool { return reflect.DeepEqual(item, other) }) {
				result = append(result, item)
			}
		}
		return result
	}
	return written
}
