package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/pager"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet"}

type workload struct {
	kind string
	*metav1.ObjectMeta
	template *corev1.PodTemplateSpec
}

func (w workload) id() string { return objectID(w.kind, w.Name) }

func (w workload) subject() *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "apps/v1", Kind: w.kind, Namespace: w.Namespace, Name: w.Name, UID: w.UID}
}

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

// listWorkloads gives those that use a changed object or have a queued restart, and have not opted out. They are read live.
func (p *pass) listWorkloads(ctx context.Context, changes []change) ([]workload, error) {
	concerned := func(w workload) bool {
		_, queued := p.state.Restarts[w.id()]
		used := usedBy(&w.template.Spec)
		affected := queued || slices.ContainsFunc(changes, func(c change) bool { return used.Has(objectID(c.kind, c.Name)) })
		return affected && w.DeletionTimestamp == nil && !p.optsOut(w)
	}
	var all []workload
	for _, kind := range workloadKinds {
		listed, err := p.list(ctx, kind, metav1.ListOptions{}, concerned)
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	return all, nil
}

// optsOut takes a value that it cannot understand for a no, since a restart cannot be taken back.
func (p *pass) optsOut(w workload) bool {
	for _, entries := range []map[string]string{w.Annotations, w.Labels, w.template.Annotations, w.template.Labels} {
		switch word(entries, v1.AnnotationRollout) {
		case "", "true":
			continue
		case "false":
		default:
			p.cluster.Events.Eventf(w.subject(), corev1.EventTypeWarning, reasonInvalid, `not restarted: %s must be "true" or "false"`, v1.AnnotationRollout)
		}
		return true
	}
	return false
}

// list reads page by page, and holds on to only what keep wants.
func (p *pass) list(ctx context.Context, kind string, options metav1.ListOptions, keep func(workload) bool) ([]workload, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return p.apps.Get().Namespace(p.namespace).Resource(resourceOf(kind)).VersionedParams(&options, scheme.ParameterCodec).Do(ctx).Get()
	})
	pages.PageBufferSize = 0
	var kept []workload
	err := pages.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		var w workload
		switch item := item.(type) {
		case *appsv1.Deployment:
			w = workload{kind, &item.ObjectMeta, &item.Spec.Template}
		case *appsv1.StatefulSet:
			w = workload{kind, &item.ObjectMeta, &item.Spec.Template}
		case *appsv1.DaemonSet:
			w = workload{kind, &item.ObjectMeta, &item.Spec.Template}
		default:
			return fmt.Errorf("the API server answered with a %T", item)
		}
		if keep(w) {
			kept = append(kept, w)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %ss: %w", kind, err)
	}
	return kept, nil
}

// uses is a set of objectIDs.
type uses struct{ sets.Set[string] }

func (u uses) secret(name string)    { u.Insert(objectID(v1.SecretKind, name)) }
func (u uses) configMap(name string) { u.Insert(objectID(v1.ConfigMapKind, name)) }

// usedBy lists what a pod's containers see. An image pull secret is read again for each pull, and is not among them.
func usedBy(pod *corev1.PodSpec) uses {
	used := uses{sets.New[string]()}
	for _, volume := range pod.Volumes {
		used.addVolume(volume.VolumeSource)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		used.addEnvironment(&container)
	}
	return used
}

func (u uses) addVolume(volume corev1.VolumeSource) {
	switch {
	case volume.Secret != nil:
		u.secret(volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		u.configMap(volume.ConfigMap.Name)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				u.secret(source.Secret.Name)
			}
			if source.ConfigMap != nil {
				u.configMap(source.ConfigMap.Name)
			}
		}
	}
}

func (u uses) addEnvironment(container *corev1.Container) {
	for _, from := range container.EnvFrom {
		if from.SecretRef != nil {
			u.secret(from.SecretRef.Name)
		}
		if from.ConfigMapRef != nil {
			u.configMap(from.ConfigMapRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			u.secret(from.SecretKeyRef.Name)
		case from.ConfigMapKeyRef != nil:
			u.configMap(from.ConfigMapKeyRef.Name)
		}
	}
}
