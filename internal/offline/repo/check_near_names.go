package repo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/leaves"
)

const maxEdits = 2

// near gives the object that a reference which leads nowhere was likely meant for, or nil.
func (v *inventory) near(ref reference) (nearest *Object) {
	best := 0
	for _, other := range v.inGroup[ID{Cluster: ref.to.Cluster, Group: ref.to.Group}] {
		if rank := v.nearness(ref, other); rank > best {
			nearest, best = other, rank
		}
	}
	return nearest
}

// nearness is 0 for an object that is not near, and higher for a likelier one.
func (v *inventory) nearness(ref reference, other *Object) int {
	id := scoped(other.key)
	inReach := id.Namespace == ref.to.Namespace || id.Namespace == "" || ref.to.Namespace == ""
	switch {
	case other == ref.from || !areAlternatives(id, ref.to):
		return 0
	case id.Name == ref.to.Name && inReach:
		return maxEdits + 2
	case id.Name == ref.to.Name:
		return maxEdits + 1
	case id.Kind != ref.to.Kind || !inReach && (id.Group != "" || v.original(ref.to.withName(id.Name), nil) != other.key):
		return 0
	}
	edits := levenshtein.ComputeDistance(id.Name, ref.to.Name)
	if edits > maxEdits {
		return 0
	}
	// What many objects share is always in use. There, one user's slip of the finger is told from a sibling such as vault-2.
	isShared := id.Group == v1.GroupVersion.Group || id.Group == releaseGroup || id.Group == sourceGroup
	if v.isUsed(other, ref) && (!isShared || len(slices.Compact(slices.Clone(v.users[ref.to]))) > 1 || !isSlip(id.Name, ref.to.Name)) {
		return 0
	}
	return maxEdits + 1 - edits
}

// areAlternatives reports whether one field could name either of two objects of an API group.
func areAlternatives(a, b ID) bool {
	switch a.Group {
	case "":
		return a.Kind == v1.SecretKind || a.Kind == v1.ConfigMapKind
	case v1.GroupVersion.Group:
		return strings.HasSuffix(a.Kind, v1.SecretStoreKind)
	}
	return a.Kind == b.Kind || a.Group == sourceGroup || strings.HasPrefix(a.Group, "generators.")
}

// isSlip reports whether two names differ by one letter, or by two that changed places, in a word too long to be a mere suffix.
func isSlip(name, typed string) bool {
	start, end := 0, 0
	for start < min(len(name), len(typed)) && name[start] == typed[start] {
		start++
	}
	for end < min(len(name), len(typed))-start && name[len(name)-1-end] == typed[len(typed)-1-end] {
		end++
	}
	was, is := name[start:len(name)-end], typed[start:len(typed)-end]
	swapped := len(was) == 2 && len(is) == 2 && was[0] == is[1] && was[1] == is[0]
	word, _, _ := strings.Cut(name[strings.LastIndex(name[:start], "-")+1:], "-")
	return (swapped || len(was) <= 1 && len(is) <= 1) && len(word) >= 4 && !strings.ContainsAny(was+is, "0123456789")
}

// isUsed reports whether anything names an object. A Secret or ConfigMap can be named in any field of any kind.
func (v *inventory) isUsed(object *Object, ref reference) bool {
	if object.key.Group != "" {
		return len(v.users[scoped(object.key)]) > 0
	}
	return len(v.users[ref.to.withName(object.key.Name)]) > 0 || slices.ContainsFunc(v.all, func(other *Object) bool {
		return other != ref.from && other != object.ExternalSecret && other.key.Namespace == ref.to.Namespace && specHas(other, func(text string) bool { return text == object.key.Name })
	})
}

func specHas(object *Object, matches func(string) bool) bool {
	for _, leaf := range leaves.All(object.Real.Object["spec"]) {
		if text, isText := leaf.(string); isText && matches(text) {
			return true
		}
	}
	return false
}

// copierPrefixes start the annotations of other controllers that copy a Secret or ConfigMap to further namespaces.
var copierPrefixes = []string{"reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "kubed.appscode.com/"}

// mayBeMade reports a sign that a controller or a chart makes the missing object, in spite of its near name.
func (v *inventory) mayBeMade(ref reference, near *Object) bool {
	id, sameName := ref.to, near.key.Name == ref.to.Name
	for name := range near.Real.GetAnnotations() {
		if sameName && near.key.Kind == id.Kind && slices.ContainsFunc(copierPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return slices.ContainsFunc(v.all, func(maker *Object) bool {
		switch {
		case maker == ref.from || maker.key.Cluster != id.Cluster:
			return false
		case maker.key.Kind == "SealedSecret" || maker.key.Kind == "OnePasswordItem":
			return id.Kind == v1.SecretKind && maker.key.Path() == id.Path()
		case !maker.is(releaseGroup, "HelmRelease") || id.Namespace != "" && cmp.Or(maker.text("spec", "targetNamespace"), maker.key.Namespace) != id.Namespace:
			return false
		case id.Group == "" && sameName && near.key.Namespace != id.Namespace && strings.HasPrefix(id.Name, cmp.Or(maker.text("spec", "releaseName"), maker.key.Name)):
			return true
		}
		// A chart makes other kinds where its values spell them out. A release that only reads the object makes nothing.
		return !slices.Contains(v.users[id], maker) && specHas(maker, func(text string) bool { return text == id.Name || strings.Contains(text, "name: "+id.Name+"\n") }) &&
			(id.Group == "" || specHas(maker, func(text string) bool { return strings.Contains(text, id.Group+"/") }))
	})
}
