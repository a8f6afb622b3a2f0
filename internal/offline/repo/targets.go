package repo

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/pkg/targets"
)

const clusterExternalSecretKind = "ClusterExternalSecret"

// externalSpec gives the spec of an ExternalSecret, or that which a ClusterExternalSecret gives its children.
func externalSpec(object *Object) (*v1.ExternalSecret, bool) {
	es, place := &v1.ExternalSecret{}, []string{"spec"}
	switch es.Name, es.Namespace = object.key.Name, object.key.Namespace; {
	case object.is(v1.GroupVersion.Group, clusterExternalSecretKind):
		es.Name, place = cmp.Or(object.text("spec", "externalSecretName"), es.Name), []string{"spec", "externalSecretSpec"}
	case !object.is(v1.GroupVersion.Group, v1.ExternalSecretKind):
		return nil, false
	}
	spec, _, _ := unstructured.NestedFieldNoCopy(object.Real.Object, place...)
	// Rendering reports what does not parse.
	_ = decode(spec, &es.Spec)
	return es, true
}

// targetOf gives the kind and name of what an object writes, if it is an ExternalSecret of either kind.
func targetOf(object *Object) (ID, bool) {
	es, writes := externalSpec(object)
	if !writes {
		return ID{}, false
	}
	target := es.TargetReference()
	group, _ := path.Split(target.APIVersion)
	return ID{Cluster: object.key.Cluster, Group: strings.TrimSuffix(group, "/"), Kind: target.Kind, Name: target.Name}, true
}

// rendering is what became of an ExternalSecret, or of all the children of a ClusterExternalSecret.
type rendering struct {
	targets []*Object
	// incomplete says that a target is missing, for a fault or for a reason among the notes.
	incomplete    bool
	faults, notes []string
	// warnings are about the documents inside the targets' strings.
	warnings []string
}

type rendererKey struct {
	cluster string
	twin    bool
}

type renderer struct {
	*render.Renderer
	twin bool
}

// renderer serves a cluster's objects or their twins. That of the twins opens no store that needs a key or a connection.
func (w *snapshot) renderer(ctx context.Context, cluster string, twin bool) *renderer {
	return w.renderers.get(rendererKey{cluster, twin}, func() *renderer {
		result, options := &renderer{twin: twin}, w.options.Render
		var objects []manifests.Object
		for _, object := range w.objects {
			if isStore(object) && w.validateStore(ctx, object) != nil {
				// Its users get placeholders, and their own faults still show.
				continue
			}
			if object.key.Cluster == cluster && (render.Reads(object.key.Group) || object.key.Group == "apiextensions.k8s.io") {
				objects = append(objects, result.input(object))
			}
		}
		files := render.NewFiles(objects, homeNamespace)
		if twin {
			options.Fetch, options.AgeKeys = false, nil
		} else {
			files.Sources = func(ref v1.ObjectReference) (map[string][]byte, bool) {
				sealed := w.sealedFiles(ID{cluster, sourceGroup, ref.Kind, ref.Namespace, ref.Name})
				return sealed, sealed != nil
			}
		}
		result.Renderer = render.NewRenderer(files, options)
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.closers = append(w.closers, result.Close)
		return result
	})
}

// validateStore refuses a store as the API server would.
func (l *loader) validateStore(ctx context.Context, store *Object) error {
	return l.validated.get(store, func() error { return (&render.Files{}).Admit(ctx, (&renderer{}).input(store)) })
}

// input names the Unit in the place of a file, which would take another build to find.
func (r *renderer) input(object *Object) manifests.Object {
	chosen, place := object.Real, "--existing"
	if r.twin {
		chosen = object.twin
	}
	if object.Owner != nil {
		place = object.Owner.Definition.ID().String()
	}
	namespace := cmp.Or(chosen.GetNamespace(), object.key.Namespace)
	if strings.HasPrefix(object.key.Kind, "Cluster") {
		namespace = ""
	}
	return manifests.Object{Unstructured: inNamespace(chosen, namespace), Position: manifests.Position{File: place}}
}

func (r *renderer) render(ctx context.Context, object *Object) []render.Result {
	if object.key.Kind == clusterExternalSecretKind {
		return r.RenderChildren(ctx, r.input(object))
	}
	return []render.Result{r.Render(ctx, r.input(object))}
}

// sealedFiles gives the files of a source that SOPS encrypted, or nil if nothing stands for the source.
func (w *snapshot) sealedFiles(id ID) map[string][]byte {
	return w.sealed.get(id, func() map[string][]byte {
		files := w.source(id, 0).files
		if files == nil {
			return nil
		}
		sealed := map[string][]byte{}
		for _, name := range files.Names() {
			// What cannot be read is not encrypted.
			content, _ := files.File(name).Read()
			if _, encrypted := sops.Detect(content); encrypted {
				sealed[name] = content
			}
		}
		return sealed
	})
}

func (w *snapshot) render(ctx context.Context, object *Object) rendering {
	return w.rendered.get(object, func() (all rendering) {
		results := w.renderer(ctx, object.key.Cluster, false).render(ctx, object)
		// Masking hides fetched values. A secret that was substituted into a template would pass for the author's text.
		es, _ := externalSpec(object)
		authors := w.withTemplates(object, es)
		twins := results
		if slices.ContainsFunc(authors, (*Object).hasSecrets) {
			twins = w.renderer(ctx, object.key.Cluster, true).render(ctx, object)
		}
		for i, result := range results {
			var twin render.Result
			if len(twins) == len(results) {
				twin = twins[i]
			}
			all.notes = append(all.notes, twin.Notes...)
			switch {
			case result.Err != nil:
				all.fail(result.Err, slices.Concat(authors, w.secretStores), w.awaitsOther(object, es, result.Err))
			case result.Target != nil:
				shown := twinsOf([]*unstructured.Unstructured{result.Unmasked}, slices.DeleteFunc([]*unstructured.Unstructured{twin.Target}, isNil))
				target := w.newObject(result.Unmasked, shown[0], object.key.Cluster, "")
				target.Owner, target.ExternalSecret, target.origin = object.Owner, object, object.origin
				all.targets = append(all.targets, target)
				all.warnAboutDocuments(object, result.Documents, authors)
			}
		}
		return all
	})
}

func isNil(object *unstructured.Unstructured) bool { return object == nil }

func (r *rendering) fail(err error, inputs []*Object, tolerated bool) {
	r.incomplete = true
	for message := range strings.SplitSeq(err.Error(), "\n") {
		if message = redactSecrets(message, inputs...); tolerated || errors.Is(err, render.ErrUnreadable) {
			r.notes = append(r.notes, "a target is left out: "+message)
		} else if !slices.Contains(r.faults, message) {
			r.faults = append(r.faults, message)
		}
	}
}

// awaitsOther reports whether an object, whose template is that of es, failed for want of one that an ExternalSecret writes.
func (w *snapshot) awaitsOther(object *Object, es *v1.ExternalSecret, err error) bool {
	return errors.Is(err, render.ErrAbsent) && slices.ContainsFunc(targets.TemplateSources(es), func(ref v1.ObjectReference) bool {
		return len(w.writers[ID{Cluster: object.key.Cluster, Kind: ref.Kind, Name: ref.Name}]) > 0
	})
}

// withTemplates gives an object, whose template is that of es, and the ConfigMaps that may hold parts of it.
func (w *snapshot) withTemplates(object *Object, es *v1.ExternalSecret) []*Object {
	authors := []*Object{object}
	for _, ref := range targets.TemplateSources(es) {
		if ref.Kind == v1.ConfigMapKind {
			authors = append(authors, w.byName[ID{Cluster: object.key.Cluster, Kind: ref.Kind, Name: ref.Name}]...)
		}
	}
	return authors
}
