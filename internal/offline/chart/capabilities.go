package chart

import (
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// builtIn lists what a cluster serves by default. Helm's own list has no kinds, and has betas that were removed long ago.
var builtIn = sync.OnceValue(func() []string {
	all := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind)
		if _, isResource := object.(metav1.Object); isResource && strings.HasPrefix(kind.Version, "v") && !strings.ContainsAny(kind.Version, "ab") {
			all = append(all, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	return all
})

// CheckKubeVersion refuses what is no version.
func CheckKubeVersion(version string) error {
	_, err := common.ParseKubeVersion(version)
	return err
}

func capabilities(kubeVersion string, apis []string) (*common.Capabilities, error) {
	result := common.DefaultCapabilities.Copy()
	result.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(builtIn(), apis))))
	if kubeVersion == "" {
		return result, nil
	}
	if strings.Count(kubeVersion, ".") == 1 {
		kubeVersion += ".0"
	}
	version, err := common.ParseKubeVersion(kubeVersion)
	if err == nil {
		result.KubeVersion = *version
	}
	return result, err
}
