package repo

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

// crdID is the key of a CRD in snapshot.crds.
func crdID(cluster string, kind schema.GroupKind) ID {
	return ID{Cluster: cluster, Group: kind.Group, Kind: kind.Kind}
}

// crdUse serves one build the CRDs of other Units, and remembers which kinds it asked for.
type crdUse struct {
	cluster string
	known   map[ID]*Object
	// types is shared by all builds.
	types *memo[crdVersion, template.Schema]
	asked sync.Map
}

type crdVersion struct {
	crd     *Object
	version string
}

func (u *crdUse) schema(kind schema.GroupVersionKind) (template.Schema, error) {
	id := crdID(u.cluster, kind.GroupKind())
	u.asked.Store(id, true)
	crd := u.known[id]
	if crd == nil {
		return nil, nil
	}
	return u.types.get(crdVersion{crd, kind.Version}, func() template.Schema { return schemas.TypesIn(crd.Real, kind.Version) }), nil
}

// holds reports whether the build would get the same answers from other CRDs.
func (u *crdUse) holds(now map[ID]*Object) bool {
	if u == nil {
		return true
	}
	for id := range u.asked.Range {
		if before, after := u.known[id.(ID)], now[id.(ID)]; before != after && (before == nil || after == nil || !before.equal(after)) {
			return false
		}
	}
	return true
}

// substitutionFindings gives the warnings about an object's variables.
func (w *snapshot) substitutionFindings(unit *Unit, object *Object) (findings []Finding) {
	for _, name := range object.remark.Unset {
		findings = append(findings, Finding{
			Severity: Warning, Check: VariablesCheck, Position: w.findUse(object, name), Subject: unit.ID.String(),
			Message: fmt.Sprintf("the variable %s is not set; it is left empty in %s, and by default fails the build in a cluster", redactSecrets(name, unit.Definition), object.ID()),
		})
	}
	report := func(place paste.Place, format string) {
		path := place.Path
		for len(path) > 0 {
			// A key that is not shown is secret.
			if _, shown := path.Get(object.Shown.Object); shown {
				break
			}
			path = path[:len(path)-1]
		}
		message := fmt.Sprintf(format, redactSecrets(strings.Join(place.Names, ", "), unit.Definition))
		findings = append(findings, object.Finding(Warning, SubstitutionCheck, strings.TrimPrefix(path.String()+": "+message, ": ")))
	}
	for _, place := range object.remark.Changed {
		// Of a placeholder, nothing can be said.
		if place.Names = slices.DeleteFunc(slices.Clone(place.Names), unit.plan.variables.isUnknown); len(place.Names) > 0 {
			report(place, "Flux's own kustomize-controller would change or refuse the value of %s")
		}
	}
	for _, place := range object.remark.Unprotected {
		report(place, "is not protected: it does not parse as a YAML or JSON document, so the value of %s is pasted into it unquoted")
	}
	if object.remark.Halved {
		findings = append(findings, object.Finding(Warning, SubstitutionCheck, build.HalvedDollars))
	}
	return findings
}

// isUnknown reports whether a placeholder stands for a variable's value.
func (v variables) isUnknown(name string) bool {
	value, set := v.actual[name]
	return placeholder.In(value) || !set && v.more
}
