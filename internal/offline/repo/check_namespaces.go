package repo

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/plaintext"
)

const namespaceKind = "Namespace"

// usualNamespaces are in every cluster that Flux syncs.
var usualNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease", homeNamespace}

// namespaceUse is a field that needs a Namespace to exist.
type namespaceUse struct {
	object *Object
	field  string
}

// checkNamespaces finds the namespaces that the repository lacks, and that are like one which it has. Any other may well come from outside Git.
func (v *inventory) checkNamespaces(ctx context.Context) (findings []Finding) {
	uses, created := v.namespaceUses()
	for _, id := range slices.SortedFunc(maps.Keys(uses), ID.Compare) {
		if created[id] || slices.Contains(usualNamespaces, id.Name) || placeholder.Pattern.MatchString(id.Name) || strings.Contains(id.Name, "${") || v.has(ctx, id) {
			continue
		}
		near, shown := v.nearNamespace(id)
		if near == "" {
			continue
		}
		// Several Kustomizations do not make one slip, unless it is in the Namespace's own name.
		first, severity, hint := uses[id][0], Warning, "; if it is made outside the repository, list it under existing in .inlay.yaml"
		isShared := slices.ContainsFunc(uses[id], func(use namespaceUse) bool { return use.object.Owner != first.object.Owner })
		if isSlip(near, id.Name) && (!isShared || len(uses[id.withName(near)]) == 0) && !v.isInValues(id) {
			severity, hint = Error, ""
		}
		for _, use := range uses[id] {
			message := redactSecrets(fmt.Sprintf("%s: Namespace %s is missing", use.field, id.Name), use.object) + "; there is Namespace " + shown + hint
			finding := use.object.finding(v.namespacePlace(use, id.Name), message).as(severity, ReferencesCheck)
			finding.cause, finding.missing = absenceOf(id), id
			findings = append(findings, finding)
		}
	}
	return findings
}

// namespaceUses also gives the Namespaces that Helm creates.
func (v *inventory) namespaceUses() (uses map[ID][]namespaceUse, created map[ID]bool) {
	uses, created = map[ID][]namespaceUse{}, map[ID]bool{}
	unscoped := v.unscopedKinds()
	for _, object := range v.all {
		named := func(name string) ID { return ID{Cluster: object.key.Cluster, Kind: namespaceKind, Name: name} }
		if id := named(object.Real.GetNamespace()); id.Name != "" && object.ExternalSecret == nil && isNamespaced(object, unscoped) && scoped(object.key) == object.key {
			uses[id] = append(uses[id], namespaceUse{object, "metadata.namespace"})
		}
		spec, _ := object.Real.Object["spec"].(map[string]any)
		if !object.is(chart.Group, chart.Kind) || spec["kubeConfig"] != nil {
			continue
		}
		for _, field := range []string{"targetNamespace", "storageNamespace"} {
			if id := named(object.text("spec", field)); id.Name != "" {
				uses[id] = append(uses[id], namespaceUse{object, "spec." + field})
			}
		}
		if creates, _, _ := unstructured.NestedBool(spec, "install", "createNamespace"); creates {
			created[named(object.text("spec", "targetNamespace"))] = true
		}
	}
	return uses, created
}

// nearNamespace gives the likeliest name, also as it may be shown. Short names are all within a few edits of each other.
func (v *inventory) nearNamespace(id ID) (near, shown string) {
	names := map[string]string{}
	for _, name := range usualNamespaces {
		names[name] = name
	}
	for _, object := range v.inGroup[ID{Cluster: id.Cluster}] {
		if object.key.Kind == namespaceKind {
			names[object.key.Name] = object.ID().Name
		}
	}
	best := min(maxEdits, len(id.Name)/3) + 1
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if isSlip(name, id.Name) {
			return name, names[name]
		} else if edits := levenshtein.ComputeDistance(name, id.Name); edits < best {
			near, best = name, edits
		}
	}
	return near, names[near]
}

// isInValues reports whether a chart that is not rendered may make a Namespace, since its values name it.
func (v *inventory) isInValues(id ID) bool {
	return slices.ContainsFunc(v.all, func(release *Object) bool {
		if !release.is(chart.Group, chart.Kind) || release.key.Namespace == id.Name || v.live[release.key] != nil && v.live[release.key].State == Built {
			return false
		}
		values, _, _ := unstructured.NestedFieldNoCopy(release.Real.Object, "spec", "values")
		for _, leaf := range leaves.All(values) {
			if leaf == id.Name {
				return true
			}
		}
		return false
	})
}

// namespacePlace finds the Kustomization or kustomization file that gave an object its namespace. It gives nothing if none did.
func (v *inventory) namespacePlace(use namespaceUse, name string) manifests.Position {
	owner := use.object.Owner
	if use.field != "metadata.namespace" || !owner.isKustomization() {
		return manifests.Position{}
	}
	if owner.Definition.text("spec", "targetNamespace") == name {
		return owner.Definition.Position("spec.targetNamespace")
	}
	sets := regexp.MustCompile(`(?m)^namespace:\s*["']?` + regexp.QuoteMeta(name) + `["']?(?:\s|$)`)
	for _, read := range owner.outcome.read {
		if file := owner.plan.files.File(read); file != nil && isKustomizationFile(read) {
			text := string(plaintext.Decode(v.parse(file).content))
			if at := sets.FindStringIndex(text); at != nil {
				return manifests.Position{File: file.Origin, Line: strings.Count(text[:at[0]], "\n") + 1}
			}
		}
	}
	return manifests.Position{}
}
