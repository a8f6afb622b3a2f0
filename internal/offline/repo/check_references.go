package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/placeholder"
)

// inventory is what references can lead to.
type inventory struct {
	*snapshot
	all []*Object
	// byID has the objects and targets, and inGroup them under an ID with only a cluster and an API group.
	byID    map[ID]*Object
	inGroup map[ID][]*Object
	users   map[ID][]*Object
}

func (r *Repository) inventory() *inventory {
	v := &inventory{snapshot: r.snapshot, all: Objects(r.Units), byID: map[ID]*Object{}, inGroup: map[ID][]*Object{}, users: map[ID][]*Object{}}
	for _, object := range slices.Concat(v.all, r.snapshot.objects) {
		id := scoped(object.key)
		if v.byID[id] != nil {
			continue
		}
		group := ID{Cluster: id.Cluster, Group: id.Group}
		v.byID[id], v.inGroup[group] = object, append(v.inGroup[group], object)
		for _, ref := range referencesOf(object) {
			v.users[ref.to] = append(v.users[ref.to], object)
		}
	}
	return v
}

// CheckReferences finds the names that lead nowhere. That is an error only where a near name shows it to be a slip,
// since an object may come from outside Git.
func CheckReferences(ctx context.Context, r *Repository) (findings []Finding) {
	v := r.inventory()
	for _, object := range v.all {
		for _, ref := range referencesOf(object) {
			switch name := ref.to.Kind + ref.to.Path(); {
			case ref.optional || placeholder.Pattern.MatchString(name) || object.Owner == v.root && strings.Contains(name, "${"):
			case !v.has(ctx, ref.to):
				finding := v.missing(ref)
				finding.missing = ref.to
				findings = append(findings, finding)
			case ref.key != "" && v.lacksKey(ctx, ref):
				message := fmt.Sprintf("%s.valuesKey: %s has no key %s", ref.field, ref.to.withCluster(""), ref.key)
				findings = append(findings, object.Finding(Error, ReferencesCheck, redactSecrets(message, object)))
			}
		}
	}
	return slices.Concat(findings, v.releaseCycles(), v.checkNamespaces(ctx), v.checkPushes(ctx))
}

func (v *inventory) has(ctx context.Context, id ID) bool {
	_, isGenerated := v.recipes[id]
	switch {
	case v.byID[id] != nil, isGenerated, v.isLost(id):
		return true
	case id.Group == sourceGroup:
		return v.rootSources[id.withCluster("")] || v.source(id, 0).files != nil || id.Kind == artifactKind && len(v.unexpanded)+len(v.patternFaults) > 0
	case id.Group == "" && v.content(ctx, id, 0).found:
		return true
	}
	// Its name may be a secret's, or its namespace any.
	return slices.ContainsFunc(v.inGroup[ID{Cluster: id.Cluster, Group: id.Group}], func(other *Object) bool {
		return other.key.Kind == id.Kind && (other.key.Name == id.Name || placeholder.In(other.key.Name)) &&
			(id.Namespace == "" || other.key.Namespace == id.Namespace || placeholder.In(other.key.Namespace))
	})
}

// lacksKey is true only where all of an object's keys are known.
func (v *inventory) lacksKey(ctx context.Context, ref reference) bool {
	found, object := v.content(ctx, ref.to, 0), v.byID[ref.to]
	if object == nil || isFragment(object) || found.more || len(found.actual) == 0 || placeholder.In(ref.key) {
		return false
	}
	for key := range found.actual {
		if key == ref.key || placeholder.In(key) {
			return false
		}
	}
	return true
}

func (v *inventory) missing(ref reference) Finding {
	message := fmt.Sprintf("%s.name: %s is missing", ref.field, ref.to.withCluster(""))
	near := v.near(ref)
	if near == nil || v.mayBeMade(ref, near) {
		finding := ref.from.Finding(Warning, ReferencesCheck, redactSecrets(message, ref.from)+"; if it is made outside the repository, list it under existing in .inlay.yaml")
		finding.cause = absenceOf(ref.to)
		return finding
	}
	if near.key.Name == ref.to.Name && near.key.Kind != ref.to.Kind {
		message = strings.Replace(message, ".name: ", ".kind: ", 1)
	}
	return ref.from.Finding(Error, ReferencesCheck, redactSecrets(message, ref.from)+"; there is "+scoped(near.ID()).withCluster("").String())
}

// releaseCycles finds the HelmReleases that wait for one another.
func (v *inventory) releaseCycles() (findings []Finding) {
	var trail []*Object
	visited := map[*Object]bool{}
	var visit func(*Object)
	visit = func(release *Object) {
		if release == nil || visited[release] {
			return
		}
		visited[release], trail = true, append(trail, release)
		eachMap(release.Real.Object, "", []string{"spec", "dependsOn[]"}, func(path string, fields map[string]any) {
			refs := referencesOf(release)
			index := slices.IndexFunc(refs, func(ref reference) bool { return ref.field == path })
			// An expression can make a cycle that works.
			if index < 0 || fields["readyExpr"] != nil {
				return
			}
			other := v.byID[refs[index].to]
			if start := slices.Index(trail, other); start >= 0 {
				var names []string
				for _, member := range slices.Concat(trail[start:], []*Object{other}) {
					names = append(names, member.ID().Path())
				}
				findings = append(findings, release.Finding(Error, DependenciesCheck, path+": dependency cycle: "+strings.Join(names, " -> ")))
			}
			visit(other)
		})
		trail = trail[:len(trail)-1]
	}
	for _, object := range v.all {
		if object.is(releaseGroup, "HelmRelease") {
			visit(v.byID[object.key])
		}
	}
	return findings
}
