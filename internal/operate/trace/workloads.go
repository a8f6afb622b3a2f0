package trace

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/operate"
)

var workloadKinds = operate.Kinds{
	operate.Typed[appsv1.Deployment, appsv1.DeploymentList]("deploy", false),
	operate.Typed[appsv1.StatefulSet, appsv1.StatefulSetList]("sts", false),
	operate.Typed[appsv1.DaemonSet, appsv1.DaemonSetList]("ds", false),
	operate.Typed[batchv1.CronJob, batchv1.CronJobList]("cj", false),
}

type workload struct {
	pod           *corev1.PodSpec
	ready, wanted int32
	// observed is false until Kubernetes has counted the pods.
	observed bool
}

func workloadOf(object client.Object) workload {
	switch w := object.(type) {
	case *appsv1.Deployment:
		return workload{&w.Spec.Template.Spec, w.Status.ReadyReplicas, ptr.Deref(w.Spec.Replicas, 1), w.Status.ObservedGeneration > 0}
	case *appsv1.StatefulSet:
		return workload{&w.Spec.Template.Spec, w.Status.ReadyReplicas, ptr.Deref(w.Spec.Replicas, 1), w.Status.ObservedGeneration > 0}
	case *appsv1.DaemonSet:
		return workload{&w.Spec.Template.Spec, w.Status.NumberReady, w.Status.DesiredNumberScheduled, w.Status.ObservedGeneration > 0}
	}
	return workload{pod: &object.(*batchv1.CronJob).Spec.JobTemplate.Spec.Template.Spec}
}

func (t *tracer) workload(link string, object client.Object) *Node {
	ref, counts := operate.Reference(object), workloadOf(object)
	node := &Node{Link: link, Object: operate.Object(ref), State: operate.Exists}
	if counts.observed {
		node.State, node.Detail = operate.Ready, fmt.Sprintf("%d/%d pods", counts.ready, counts.wanted)
	}
	if deployment, isDeployment := object.(*appsv1.Deployment); isDeployment && deployment.Spec.Paused {
		node.Detail = strings.TrimPrefix(node.Detail+", paused, so no restart takes effect", ", ")
	}
	if counts.observed && counts.ready < counts.wanted {
		node.State, node.Remedy = operate.Unready, "see whether its pods refuse the value: "+t.cluster.Kubectl("logs", ref)
	}
	return node
}

// usedByPod lists the Secrets and ConfigMaps that a pod needs, with no namespace. Those for pulls and mounts count too.
func usedByPod(pod *corev1.PodSpec) (used []v1.ObjectReference) {
	secret := func(name string) { used = append(used, v1.ObjectReference{Kind: v1.SecretKind, Name: name}) }
	configMap := func(name string) { used = append(used, v1.ObjectReference{Kind: v1.ConfigMapKind, Name: name}) }
	for _, pull := range pod.ImagePullSecrets {
		secret(pull.Name)
	}
	for _, volume := range pod.Volumes {
		switch {
		case volume.Secret != nil:
			secret(volume.Secret.SecretName)
		case volume.ConfigMap != nil:
			configMap(volume.ConfigMap.Name)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			secret(volume.CSI.NodePublishSecretRef.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					secret(source.Secret.Name)
				} else if source.ConfigMap != nil {
					configMap(source.ConfigMap.Name)
				}
			}
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				secret(from.SecretRef.Name)
			} else if from.ConfigMapRef != nil {
				configMap(from.ConfigMapRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				secret(from.SecretKeyRef.Name)
			} else if from != nil && from.ConfigMapKeyRef != nil {
				configMap(from.ConfigMapKeyRef.Name)
			}
		}
	}
	return used
}

// reloadedFor lists the objects that a workload names for Reloader, although it need not use them. A pattern counts as a name.
func reloadedFor(object client.Object) (named []v1.ObjectReference) {
	for _, kind := range []string{v1.SecretKind, v1.ConfigMapKind} {
		list := object.GetAnnotations()[strings.ToLower(kind)+".reloader.stakater.com/reload"]
		for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
			named = append(named, v1.ObjectReference{Kind: kind, Name: name})
		}
	}
	return named
}
