package trace

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/uses"
	"inlay.dev/inlay/internal/operate"
)

var workloadKinds = operate.Kinds{
	operate.Typed[appsv1.Deployment, appsv1.DeploymentList]("deploy", false),
	operate.Typed[appsv1.StatefulSet, appsv1.StatefulSetList]("sts", false),
	operate.Typed[appsv1.DaemonSet, appsv1.DaemonSetList]("ds", false),
	operate.Typed[batchv1.CronJob, batchv1.CronJobList]("cj", false),
}

type workload struct {
	pod           *corev1.PodTemplateSpec
	ready, wanted int32
	// observed is false until Kubernetes has counted the pods.
	observed bool
}

func workloadOf(object client.Object) workload {
	switch w := object.(type) {
	case *appsv1.Deployment:
		return workload{&w.Spec.Template, w.Status.ReadyReplicas, ptr.Deref(w.Spec.Replicas, 1), w.Status.ObservedGeneration > 0}
	case *appsv1.StatefulSet:
		return workload{&w.Spec.Template, w.Status.ReadyReplicas, ptr.Deref(w.Spec.Replicas, 1), w.Status.ObservedGeneration > 0}
	case *appsv1.DaemonSet:
		return workload{&w.Spec.Template, w.Status.NumberReady, w.Status.DesiredNumberScheduled, w.Status.ObservedGeneration > 0}
	}
	return workload{pod: &object.(*batchv1.CronJob).Spec.JobTemplate.Spec.Template}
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

// workloadUser counts what the pods need, and what the workload names for Reloader, although it need not use it.
func (t *tracer) workloadUser(object client.Object) user {
	pod := workloadOf(object).pod
	needed, rules := uses.Needed(&pod.Spec), map[string]uses.ReloaderRules{}
	for _, kind := range []string{v1.SecretKind, v1.ConfigMapKind} {
		rules[kind], _ = uses.ParseReloader(kind, object.GetAnnotations(), pod.Annotations)
	}
	return user{
		uses: func(ref v1.ObjectReference) bool {
			return needed.Has(ref.Kind, ref.Name) || rules[ref.Kind].Names(ref.Name)
		},
		node: func() *Node { return t.workload("used by", object) },
	}
}
