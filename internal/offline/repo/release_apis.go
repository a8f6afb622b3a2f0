package repo

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// servedAPIs has what the CRDs of all rounds so far serve, by cluster. It only grows, so charts that add a CRD where it is absent settle.
type servedAPIs struct {
	seen map[ID]bool
	all  map[string][]string
	// makers has the HelmRelease that first made each API, by the API's text.
	makers map[ID]*Unit
	makes  map[*Unit]bool
}

func (s *servedAPIs) add(objects []*Object) {
	if s.seen == nil {
		*s = servedAPIs{map[ID]bool{}, map[string][]string{}, map[ID]*Unit{}, map[*Unit]bool{}}
	}
	changed := map[string]bool{}
	for _, crd := range objects {
		if !crd.is("apiextensions.k8s.io", "CustomResourceDefinition") {
			continue
		}
		cluster := crd.key.Cluster
		for _, api := range apisOf(crd.Shown) {
			if id := (ID{Cluster: cluster, Name: api}); !s.seen[id] {
				if !changed[cluster] {
					// Builds hold on to the earlier list.
					changed[cluster], s.all[cluster] = true, slices.Clone(s.all[cluster])
				}
				s.seen[id], s.all[cluster] = true, append(s.all[cluster], api)
				// Helm installs crds/ before it renders, and templates after.
				if crd.Owner.IsRelease() && !crd.fromCRDs {
					s.makers[id], s.makes[crd.Owner] = crd.Owner, true
				}
			}
		}
	}
	for cluster := range changed {
		slices.Sort(s.all[cluster])
	}
}

func apisOf(crd *unstructured.Unstructured) (apis []string) {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		if name, _ := version["name"].(string); version["served"] != false {
			apis = append(apis, group+"/"+name, group+"/"+name+"/"+kind)
		}
	}
	return apis
}

func (s *servedAPIs) servedTo(unit *Unit, cluster string) []string {
	if !s.makes[unit] {
		return s.all[cluster]
	}
	return slices.DeleteFunc(slices.Clone(s.all[cluster]), func(api string) bool { return s.makers[ID{Cluster: cluster, Name: api}] == unit })
}

// apisHold reports whether a HelmRelease would be told the same of the cluster as in its last build.
func (w *snapshot) apisHold(unit *Unit) bool {
	last := unit.outcome.installed
	return last == nil || !last.readsAPIs || len(last.apis) == len(w.apis.servedTo(unit, unit.plan.release.cluster(unit)))
}
