package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet"}

type workload struct {
	kind string
	*metav1.ObjectMeta
	template *corev1.PodTemplateSpec
}

func (w workload) id() string { return objectID(w.kind, w.Name) }

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

// listWorkloads gives those that may be restarted. They are read live, and only after a change.
func (p *pass) listWorkloads(ctx context.Context) ([]workload, error) {
	var all []workload
	for _, kind := range workloadKinds {
		listed, err := p.list(ctx, kind, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	return slices.DeleteFunc(all, func(w workload) bool {
		return w.DeletionTimestamp != nil || says(w, v1.AnnotationRollout, "false") || says(w.template, v1.AnnotationRollout, "false")
	}), nil
}

func (p *pass) list(ctx context.Context, kind string, options metav1.ListOptions) ([]workload, error) {
	list, err := p.apps.Get().Namespace(p.namespace).Resource(resourceOf(kind)).VersionedParams(&options, scheme.ParameterCodec).Do(ctx).Get()
	if err != nil {
		return nil, fmt.Errorf("listing %ss: %w", kind, err)
	}
	var workloads []workload
	err = meta.EachListItem(list, func(item runtime.Object) error {
		switch item := item.(type) {
		case *appsv1.Deployment:
			workloads = append(workloads, workload{kind, &item.ObjectMeta, &item.Spec.Template})
		case *appsv1.StatefulSet:
			workloads = append(workloads, workload{kind, &item.ObjectMeta, &item.Spec.Template})
		case *appsv1.DaemonSet:
			workloads = append(workloads, workload{kind, &item.ObjectMeta, &item.Spec.Template})
		}
		return nil
	})
	return workloads, err
}

// uses is a set of objectIDs.
type uses struct{ sets.Set[string] }

func (u uses) secret(name string)    { u.Insert(objectID(v1.SecretKind, name)) }
func (u uses) configMap(name string) { u.Insert(objectID(v1.ConfigMapKind, name)) }

// usedBy lists what a pod's containers see. An image pull secret is read anew for each pull, and is not among them.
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
