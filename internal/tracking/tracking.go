// Package tracking knows the labels and annotations by which deployment tools claim and prune objects.
package tracking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

var marks = []string{
	"app.kubernetes.io/instance",
	"app.kubernetes.io/managed-by",
	"argocd.argoproj.io/installation-id",
	"argocd.argoproj.io/instance",
	"argocd.argoproj.io/tracking-id",
	"helm.sh/chart",
	"helm.toolkit.fluxcd.io/name",
	"helm.toolkit.fluxcd.io/namespace",
	"kustomize.toolkit.fluxcd.io/name",
	"kustomize.toolkit.fluxcd.io/namespace",
	"meta.helm.sh/release-name",
	"meta.helm.sh/release-namespace",
	corev1.LastAppliedConfigAnnotation,
}

// IsMark reports whether Argo CD, Flux, Helm or kubectl tracks objects by a label or annotation of this key.
func IsMark(key string) bool { return slices.Contains(marks, key) }
