package trace

import (
	"encoding/json"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/operate"
)

var helmReleases = operate.Kind{Name: "HelmRelease", NewList: func() client.ObjectList {
	return &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmReleaseList"}}
}}

type helmRelease struct {
	Spec struct {
		Suspend    bool
		ValuesFrom []v1.ObjectReference
	}
	Status struct{ Conditions []metav1.Condition }
}

func helmReleaseOf(object client.Object) (release helmRelease) {
	// It came as JSON, and its CRD has checked these fields.
	text, _ := json.Marshal(object)
	_ = json.Unmarshal(text, &release)
	return release
}

// flux leaves out the condition's message, in which Flux's own controllers may quote a value.
func (t *tracer) flux(ref v1.ObjectReference, suspended bool, conditions []metav1.Condition) *Node {
	node := &Node{Link: "feeds", Object: operate.Object(ref), State: operate.Ready}
	switch ready := meta.FindStatusCondition(conditions, v1.ConditionReady); {
	case suspended:
		node.State = operate.Suspended
	case ready == nil || ready.Status == metav1.ConditionUnknown:
		node.State = operate.Pending
	case ready.Status == metav1.ConditionFalse:
		node.State, node.Detail, node.Remedy = operate.Failed, ready.Reason, "read its condition: "+t.cluster.Kubectl("describe", ref)
	}
	return node
}

// kustomization has as children the workloads that it applies, and the Secrets and ConfigMaps that something uses. Any of them may hold a variable.
func (t *tracer) kustomization(kustomization *kustomizev1.Kustomization) *Node {
	ref := operate.Reference(kustomization)
	node := t.flux(ref, kustomization.Spec.Suspend, kustomization.Status.Conditions)
	if held := operate.HeldObjects(kustomization); len(held) > 0 && node.State == operate.Ready {
		node.State, node.Message, node.Remedy = operate.Held, strings.Join(held, "; "), "undo the cause or, to accept the loss: "+t.cluster.Command("confirm", ref)
	}
	if !t.isFirst(node) || kustomization.Status.Inventory == nil {
		return node
	}
	for _, entry := range kustomization.Status.Inventory.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			continue
		}
		child := &Node{Link: "applies", Object: operate.Object{Kind: id.GroupKind.Kind, Namespace: id.Namespace, Name: id.Name}}
		kind, isWorkload := workloadKinds.Find(child.Kind)
		switch isWorkload = isWorkload && (id.GroupKind.Group == "apps" || id.GroupKind.Group == "batch"); {
		case isWorkload && kustomization.Spec.KubeConfig != nil:
			child.Detail = "in another cluster"
		case isWorkload:
			var live client.Object
			if live, child.State = t.get(kind, id.Namespace, id.Name); live != nil {
				child = t.workload(child.Link, live)
			}
		case kustomization.Spec.KubeConfig == nil && id.GroupKind.Group == "" && (child.Kind == v1.SecretKind || child.Kind == v1.ConfigMapKind):
			if child = t.content(child.Link, id.Namespace, v1.TargetReference{APIVersion: "v1", Kind: child.Kind, Name: id.Name}); len(child.Children) == 0 {
				continue
			}
		default:
			continue
		}
		node.Children = append(node.Children, child)
	}
	return node
}

func usedByKustomization(spec *kustomizev1.KustomizationSpec) (used []v1.ObjectReference) {
	add := func(kind, name string) { used = append(used, v1.ObjectReference{Kind: kind, Name: name}) }
	if spec.PostBuild != nil {
		for _, from := range spec.PostBuild.SubstituteFrom {
			add(from.Kind, from.Name)
		}
	}
	if spec.Decryption != nil && spec.Decryption.SecretRef != nil {
		add(v1.SecretKind, spec.Decryption.SecretRef.Name)
	}
	if spec.KubeConfig != nil && spec.KubeConfig.SecretRef != nil {
		add(v1.SecretKind, spec.KubeConfig.SecretRef.Name)
	}
	if spec.KubeConfig != nil && spec.KubeConfig.ConfigMapRef != nil {
		add(v1.ConfigMapKind, spec.KubeConfig.ConfigMapRef.Name)
	}
	return used
}
