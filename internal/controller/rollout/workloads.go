package rollout

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	deploymentKind = "Deployment"
	argoKind       = "Rollout"
)

// appsKinds leave Jobs and CronJobs out on purpose: to restart one is to run its work again.
var appsKinds = []string{deploymentKind, "StatefulSet", "DaemonSet"}

func resourceOf(kind string) schema.GroupVersionResource {
	if kind == argoKind {
		return schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}
	}
	return appsv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
}

type workload struct {
	kind string
	*metav1.ObjectMeta
	template *corev1.PodTemplateSpec
	// paused is a Deployment's, and restartAt an Argo Rollout's.
	paused    bool
	restartAt string
	// obstacle says why it can never be restarted, if so.
	obstacle string
}

func (w workload) id() string { return objectID(w.kind, w.Name) }

func (w workload) subject() *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: resourceOf(w.kind).GroupVersion().String(), Kind: w.kind, Namespace: w.Namespace, Name: w.Name, UID: w.UID}
}

func asWorkload(item any) (workload, error) {
	switch item := item.(type) {
	case *appsv1.Deployment:
		return workload{kind: deploymentKind, ObjectMeta: &item.ObjectMeta, template: &item.Spec.Template, paused: item.Spec.Paused}, nil
	case *appsv1.StatefulSet:
		return workload{kind: "StatefulSet", ObjectMeta: &item.ObjectMeta, template: &item.Spec.Template}, nil
	case *appsv1.DaemonSet:
		return workload{kind: "DaemonSet", ObjectMeta: &item.ObjectMeta, template: &item.Spec.Template}, nil
	case *unstructured.Unstructured:
		return argoWorkload(item), nil
	}
	return workload{}, fmt.Errorf("the API server answered with a %T", item)
}

// argoWorkload never fails, since the CRD lets a malformed template in, and that must hold up no other workload.
func argoWorkload(item *unstructured.Unstructured) workload {
	w := workload{kind: argoKind, template: &corev1.PodTemplateSpec{}, ObjectMeta: &metav1.ObjectMeta{
		Namespace: item.GetNamespace(), Name: item.GetName(), UID: item.GetUID(), ResourceVersion: item.GetResourceVersion(),
		Labels: item.GetLabels(), Annotations: item.GetAnnotations(),
		CreationTimestamp: item.GetCreationTimestamp(), DeletionTimestamp: item.GetDeletionTimestamp(),
	}}
	var rollout struct {
		Spec struct {
			Template    corev1.PodTemplateSpec            `json:"template"`
			RestartAt   string                            `json:"restartAt"`
			WorkloadRef *corev1.TypedLocalObjectReference `json:"workloadRef"`
		} `json:"spec"`
	}
	switch err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &rollout); {
	case err != nil:
		w.obstacle = "spec.template is not a valid pod template"
	case rollout.Spec.WorkloadRef != nil:
		// Argo refuses a Rollout that has both a reference and a template.
		w.obstacle = "it has spec.workloadRef, so annotate the workload that this names"
	default:
		w.template, w.restartAt = &rollout.Spec.Template, rollout.Spec.RestartAt
	}
	return w
}
