// Package tracking knows the labels and annotations by which deployment tools claim and prune objects.
package tracking

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var descriptions = []string{"app.kubernetes.io/managed-by", "helm.sh/chart", corev1.LastAppliedConfigAnnotation}

// IsMark reports whether Argo CD, Flux, Helm or kubectl tracks objects by a label or annotation of this key.
func IsMark(key string) bool { return Tool(key) != "" || slices.Contains(descriptions, key) }

// The tools that Tool names.
const (
	ArgoCD = "Argo CD"
	Flux   = "Flux"
	Helm   = "Helm"
)

// Tool names the tool that takes an object with a label or annotation of this key for its own, if one does.
func Tool(key string) string {
	switch key {
	case "app.kubernetes.io/instance", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id":
		return ArgoCD
	case "kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace":
		return Flux
	case "meta.helm.sh/release-name", "meta.helm.sh/release-namespace":
		return Helm
	}
	return ""
}

var toolDomains = []string{"argocd.argoproj.io", "toolkit.fluxcd.io", "helm.sh", "kubectl.kubernetes.io", "app.kubernetes.io", "velero.io", "kapp.k14s.io", "config.kubernetes.io"}

// IsForTools reports whether an annotation of this key is written by, or meant for, a deployment or backup tool.
func IsForTools(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	return hasDomain && slices.ContainsFunc(toolDomains, func(tool string) bool { return strings.HasSuffix("."+domain, "."+tool) })
}

// IsManifestCopy reports whether kubectl, kapp, Fleet, an operator or the like keeps the whole object, with its data, in an annotation of this key.
func IsManifestCopy(key string) bool {
	return strings.Contains(key, "last-applied") || strings.HasPrefix(key, "kapp.k14s.io/original") || key == "objectset.rio.cattle.io/applied"
}
