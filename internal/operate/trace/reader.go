package trace

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/operate"
)

// fewRequests is how many objects or namespaces of a kind are read one by one, before one list of all is tried.
const fewRequests = 4

// reader remembers what it has read, and notes what it could not.
type reader struct {
	ctx     context.Context
	cluster *operate.Cluster
	kinds   map[string]*known
	notRead []string
}

// known is what has been read of one kind.
type known struct {
	// lists has the empty namespace once all have been asked for.
	lists    map[string]listing
	objects  map[client.ObjectKey]found
	requests int
}

type listing struct {
	objects []client.Object
	err     error
}

type found struct {
	object client.Object
	err    error
}

func newReader(ctx context.Context, cluster *operate.Cluster) *reader {
	return &reader{ctx: ctx, cluster: cluster, kinds: map[string]*known{}}
}

// metadataOf reads a kind without its content.
func metadataOf(apiVersion, name string) operate.Kind {
	kind := schema.FromAPIVersionAndKind(apiVersion, name)
	return operate.Kind{
		Name: name, Short: "metadata of " + apiVersion,
		New: func() client.Object {
			object := &metav1.PartialObjectMetadata{}
			object.SetGroupVersionKind(kind)
			return object
		},
		NewList: func() client.ObjectList {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(name + "List"))
			return list
		},
	}
}

func (r *reader) of(kind operate.Kind) *known {
	id := kind.Name + kind.Short
	if r.kinds[id] == nil {
		r.kinds[id] = &known{lists: map[string]listing{}, objects: map[client.ObjectKey]found{}}
	}
	return r.kinds[id]
}

func (r *reader) note(err error) {
	if !slices.Contains(r.notRead, err.Error()) {
		r.notRead = append(r.notRead, err.Error())
	}
}

// notes has one line for all the kinds that may not be listed in a namespace.
func (r *reader) notes() (notes []string) {
	const refusal = "you may not list "
	lineOf := map[string]int{}
	for _, note := range r.notRead {
		rest, isRefusal := strings.CutPrefix(note, refusal)
		kind, where, _ := strings.Cut(rest, " in ")
		if i, has := lineOf[where]; has && isRefusal && where != "" {
			notes[i] = strings.Replace(notes[i], " in ", ", "+kind+" in ", 1)
			continue
		} else if isRefusal {
			lineOf[where] = len(notes)
		}
		notes = append(notes, note)
	}
	return notes
}

// list gives nothing for a kind that the cluster lacks.
func (r *reader) list(kind operate.Kind, namespace string) []client.Object {
	objects, err := r.tryList(kind, namespace)
	if err != nil && !meta.IsNoMatchError(err) {
		r.note(err)
	}
	return objects
}

func (r *reader) tryList(kind operate.Kind, namespace string) ([]client.Object, error) {
	known := r.of(kind)
	if listed, isListed := known.lists[namespace]; isListed {
		return listed.objects, listed.err
	}
	if namespace != "" && r.hasAll(kind) {
		listed := known.lists[namespace]
		return listed.objects, nil
	}
	objects, err := r.cluster.ReadAll(r.ctx, kind, namespace)
	byNamespace := map[string][]client.Object{}
	for _, object := range objects {
		known.objects[client.ObjectKeyFromObject(object)] = found{object: object}
		byNamespace[object.GetNamespace()] = append(byNamespace[object.GetNamespace()], object)
	}
	for name, own := range byNamespace {
		known.lists[name] = listing{objects: own}
	}
	known.lists[namespace] = listing{objects, err}
	return objects, err
}

// hasAll is asked before each request, and reports whether a list of all makes that needless.
func (r *reader) hasAll(kind operate.Kind) bool {
	known := r.of(kind)
	if _, asked := known.lists[""]; !asked {
		if known.requests++; known.requests <= fewRequests {
			return false
		}
	}
	_, err := r.tryList(kind, "")
	return err == nil
}

// get gives no object for one that is Missing or Unknown.
func (r *reader) get(kind operate.Kind, namespace, name string) (client.Object, operate.State) {
	known, key := r.of(kind), client.ObjectKey{Namespace: namespace, Name: name}
	result, isKnown := known.objects[key]
	if !isKnown && r.hasAll(kind) {
		if result, isKnown = known.objects[key]; !isKnown {
			return nil, operate.Missing
		}
	}
	if !isKnown {
		result.object = kind.New()
		result.err = r.cluster.Explain(r.cluster.Get(r.ctx, key, result.object), "get", operate.Object{Kind: kind.Name, Namespace: namespace, Name: name}.String())
		known.objects[key] = result
	}
	switch {
	case result.err == nil:
		return result.object, operate.Exists
	case apierrors.IsNotFound(result.err) || meta.IsNoMatchError(result.err):
		return nil, operate.Missing
	}
	r.note(result.err)
	return nil, operate.Unknown
}

func labelsOf(object client.Object) labels.Set { return object.GetLabels() }
