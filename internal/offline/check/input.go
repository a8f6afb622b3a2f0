package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

const (
	namespaceKind            = "Namespace"
	crdKind                  = "CustomResourceDefinition"
	webhookConfigurationKind = "ValidatingWebhookConfiguration"
	// generatorStateKind is the other controller's own bookkeeping.
	generatorStateKind = "GeneratorState"
)

// outOfReach is the failure to get an object, which says nothing against the settings that name it.
type outOfReach struct {
	error
	// absent means that there is no such object.
	absent bool
}

type identity struct {
	group string
	v1.ObjectReference
}

// Input is what is checked: files, or a cluster.
type Input struct {
	*render.Files
	objects []manifests.Object
	index   map[identity]manifests.Object
	// namespace stands in where nothing names one.
	namespace string
	// cluster is nil for files.
	cluster *cluster
}

// FromFiles takes over objects, and puts those that name no namespace into namespace.
func FromFiles(objects []manifests.Object, namespace string) *Input {
	input := &Input{objects: objects, index: map[identity]manifests.Object{}, namespace: namespace}
	for i, object := range objects {
		if Concerns(object) {
			// What is not known is written in one way.
			object = replaceIn(object, standIn, "${unknown}")
			objects[i] = object
		}
		if isClusterScoped(object.GetKind()) {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		input.index[identity{object.GroupVersionKind().Group, reference(object)}] = object
	}
	input.Files = render.NewFiles(objects, namespace)
	return input
}

// find gives an object of any kind. Its error is an outOfReach.
func (in *Input) find(ctx context.Context, apiVersion string, ref v1.ObjectReference) (manifests.Object, error) {
	kind := schema.FromAPIVersionAndKind(apiVersion, ref.Kind)
	if in.cluster != nil && !isOfAPI(kind.Group) {
		return in.cluster.get(ctx, kind, ref)
	}
	object, found := in.index[identity{kind.Group, ref}]
	switch {
	case !found && in.cluster != nil:
		return object, outOfReach{fmt.Errorf("%s does not exist", ref), true}
	case !found:
		return object, outOfReach{fmt.Errorf("%s %w", ref, render.ErrAbsent), true}
	case object.Object["sops"] != nil:
		return object, outOfReach{error: fmt.Errorf("%s is encrypted with SOPS", ref)}
	case in.cluster == nil && kind.Group == "" && hasStandIns(object):
		return object, outOfReach{error: fmt.Errorf("%s has placeholders for values", ref)}
	}
	return object, nil
}

// Object implements stores.Objects.
func (in *Input) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	if artifact.IsSource(ref.Kind) {
		return in.source(ctx, ref)
	}
	object, err := in.find(ctx, "v1", ref)
	if err != nil {
		return providers.Object{}, err
	}
	return render.NewFiles([]manifests.Object{object}, ref.Namespace).Object(ctx, ref)
}

// source downloads a Flux source's files. Their server is often reached only from inside the cluster.
func (in *Input) source(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	object, err := in.find(ctx, artifact.SourceAPI.String(), ref)
	if err != nil {
		return providers.Object{}, err
	}
	offered, offers := artifact.Of(object.Unstructured)
	if !offers || in.cluster == nil {
		return providers.Object{}, outOfReach{error: fmt.Errorf("%s has no artifact to read", ref)}
	}
	tree, err := in.cluster.artifacts.Fetch(ctx, offered)
	if err != nil {
		return providers.Object{}, outOfReach{error: fmt.Errorf("%s: %w", ref, err)}
	}
	return providers.Object{Reference: ref, Data: maps.Collect(tree.Files())}, nil
}

// Token implements stores.Objects.
func (in *Input) Token(ctx context.Context, account v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error) {
	if in.cluster == nil {
		return "", outOfReach{error: fmt.Errorf("only a cluster can issue a token of %s", account)}
	}
	return in.cluster.token(ctx, account, lifetime, audiences)
}

func (in *Input) schema(ctx context.Context, target v1.TargetReference) (template.Schema, error) {
	switch kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind); {
	case target.IsSecret() || target.IsConfigMap():
		return nil, nil
	case in.cluster != nil:
		return in.cluster.kinds.Schema(ctx, kind)
	default:
		return in.Schema(kind)
	}
}

// templateFiles holds what rendering needs beside values, and no store.
func (in *Input) templateFiles(ctx context.Context, subjects []subject) *render.Files {
	objects := slices.DeleteFunc(slices.Clone(in.objects), func(object manifests.Object) bool {
		return object.GetKind() != crdKind && object.GroupVersionKind().Group != v1alpha1.GroupVersion.Group
	})
	for _, subject := range subjects {
		for _, ref := range targets.TemplateSources(subject.es) {
			if source, err := in.find(ctx, "v1", ref); err == nil {
				objects = append(objects, source)
			}
		}
	}
	return render.NewFiles(objects, in.namespace)
}

// unconditional serves the probing of stores. Which namespaces may use one does not change with the controller, and no token is asked for.
type unconditional struct{ *Input }

func (u unconditional) Store(ctx context.Context, ref v1.ObjectReference) (v1.Store, error) {
	store, err := u.Input.Store(ctx, ref)
	if err != nil {
		return nil, err
	}
	store = store.DeepCopyObject().(v1.Store)
	store.StoreSpec().Conditions = nil
	return store, nil
}

func (unconditional) Token(context.Context, v1.ObjectReference, time.Duration, []string) (string, error) {
	return "", outOfReach{error: errors.New("a token is asked for only in order to read a store")}
}
