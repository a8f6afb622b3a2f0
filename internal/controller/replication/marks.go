package replication

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/tracking"
)

// The annotations that Inlay puts on a copy.
const (
	sourceKey = kube.AnnotationReplicaOf
	// placeKey holds the copy's own namespace, so that a duplicate that someone made elsewhere is never deleted.
	placeKey = "inlay.dev/replica-in"
	// These list the keys that came from the source. Any others are someone else's, and stay.
	copiedLabelsKey      = "inlay.dev/replica-labels"
	copiedAnnotationsKey = "inlay.dev/replica-annotations"
)

// claimPrefixes start the keys by which other tools claim or prune an object.
var claimPrefixes = []string{
	"applyset.kubernetes.io/", "argocd.argoproj.io/", "fluxcd.controlplane.io/", "helm.sh/", "helm.toolkit.fluxcd.io/", "kapp.k14s.io/",
	"kustomize.toolkit.fluxcd.io/", "meta.helm.sh/", "reconcile.external-secrets.io/", "resourceset.fluxcd.controlplane.io/",
}

// harmless keys claim nothing. The options are what keeps Argo CD off a copy where it tracks by a label of the user's choice.
var harmless = []string{"argocd.argoproj.io/compare-options", "argocd.argoproj.io/secret-type", "argocd.argoproj.io/sync-options"}

func isClaim(key string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	return tracking.IsMark(key) || slices.ContainsFunc(claimPrefixes, hasPrefix) && !slices.Contains(harmless, key)
}

func isMarked(object metav1.Object) bool {
	_, marked := object.GetAnnotations()[sourceKey]
	return marked
}

// originOf gives the namespace of a copy's source. It is empty for anything else, such as a copy that was saved under another name.
func originOf(object metav1.Object) string {
	namespace, name, _ := strings.Cut(object.GetAnnotations()[sourceKey], "/")
	if name != object.GetName() || namespace == object.GetNamespace() || len(validation.IsDNS1123Label(namespace)) > 0 {
		return ""
	}
	return namespace
}

// takenOver reports whether another controller has made a copy its own. Both would else undo each other's writes for ever.
func takenOver(copied metav1.Object) bool {
	return metav1.GetControllerOfNoCopy(copied) != nil || copied.GetLabels()[v1.LabelManaged] == "true"
}

// copyMetadata gives present with what a copy gets from its source. For a new copy, present has only a namespace and a name.
func copyMetadata(source, present *metav1.ObjectMeta) metav1.ObjectMeta {
	next := *present
	next.ManagedFields = nil
	var labels, annotations string
	adopted := !isMarked(present)
	next.Labels, labels = copyEntries(source.Labels, present.Labels, present.Annotations[copiedLabelsKey], adopted)
	next.Annotations, annotations = copyEntries(source.Annotations, present.Annotations, present.Annotations[copiedAnnotationsKey], adopted)

	next.Annotations[sourceKey], next.Annotations[placeKey] = source.Namespace+"/"+source.Name, present.Namespace
	next.Annotations[copiedLabelsKey], next.Annotations[copiedAnnotationsKey] = labels, annotations
	if labels == "" {
		delete(next.Annotations, copiedLabelsKey)
	}
	return next
}

// copyEntries replaces the entries that were copied before, and lists the keys that are copied now.
// An object that is being adopted also loses the claims that Replizieren copied.
func copyEntries(source, present map[string]string, copiedBefore string, adopted bool) (entries map[string]string, copied string) {
	entries = make(map[string]string, len(source)+len(present))
	maps.Copy(entries, present)
	for key := range strings.SplitSeq(copiedBefore, ",") {
		delete(entries, key)
	}
	if adopted {
		maps.DeleteFunc(entries, func(key, _ string) bool { return isClaim(key) })
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(source)), isClaim)
	for _, key := range keys {
		entries[key] = source[key]
	}
	return entries, strings.Join(keys, ",")
}
