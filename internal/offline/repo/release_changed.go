package repo

import (
	"context"
	"maps"
	"reflect"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// RenderChanged renders, on both sides, the HelmReleases that may give other objects in head than in base, and those that these need.
// Both must have been loaded with the same Charts, set to OnlyChanged. base may be nil.
func RenderChanged(ctx context.Context, base, head *Repository) error {
	charts := head.snapshot.options.Charts
	if charts == nil || !charts.OnlyChanged {
		return nil
	}
	if charts.awake == nil {
		charts.awake = map[ID]bool{}
	}
	sides := slices.DeleteFunc([]*Repository{base, head}, func(side *Repository) bool { return side == nil })
	for charts.wake(sides) {
		errs := make([]error, len(sides))
		inParallel([]int{0, 1}[:len(sides)], func(i int) { errs[i] = sides[i].resume(ctx) })
		for _, err := range errs {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// resume builds whatever has become due since the Repository was loaded.
func (r *Repository) resume(ctx context.Context) error {
	l := r.snapshot.loader
	l.options.Progress = nil
	for _, unit := range l.known {
		unit.Findings, unit.Objects, unit.Targets, unit.DependsOn = nil, nil, nil, nil
	}
	l.root.Findings, l.root.Objects, l.root.Targets, l.root.DependsOn = nil, nil, nil, nil
	closeKeyring, err := l.openKeyring()
	if err != nil {
		return err
	}
	defer closeKeyring()
	next, err := l.settle(ctx)
	if err == nil {
		*r = *next
	}
	return err
}

// wake reports whether it has marked any further HelmRelease for rendering.
func (c *Charts) wake(sides []*Repository) (more bool) {
	before, after := sides[0].snapshot, sides[len(sides)-1].snapshot
	// A chart whose own inputs are the same matters if it, or the values, have one of these texts.
	// What makes Flux's objects may lead to any file of the repository.
	texts, all := []string{"toolkit.fluxcd.io/v", "fluxcd.controlplane.io/v", "extensions.fluxcd.io/v"}, len(sides) == 1
	all = all || !reflect.DeepEqual(before.options.Settings.KubernetesVersion, after.options.Settings.KubernetesVersion)
	if !maps.Equal(before.apis.seen, after.apis.seen) {
		texts = append(texts, "APIVersions")
	}
	if !slices.EqualFunc(before.secretSettings(), after.secretSettings(), (*Object).equal) {
		texts = append(texts, v1.GroupVersion.Group+"/v")
	}
	units := slices.Concat(before.units, after.units)
	if slices.ContainsFunc(units, func(unit *Unit) bool { return unit.outcome.installed != nil && unit.outcome.installed.readsAPIs }) {
		texts = append(texts, "CustomResourceDefinition")
	}
	// Any chart may make the object that is missing.
	all = all || slices.ContainsFunc(units, func(unit *Unit) bool {
		return len(unit.plan.variables.missing) > 0 || unit.plan.release != nil && unit.plan.release.absent && c.awake[unit.key]
	})
	for _, unit := range units {
		if !unit.IsRelease() || unit.plan.release == nil || c.awake[unit.key] {
			continue
		}
		installed := unit.outcome.installed
		if all || !sameRelease(before.live[unit.key], after.live[unit.key]) ||
			installed != nil && slices.ContainsFunc(texts, func(text string) bool { return unit.plan.release.mentions(installed.opened, text) }) {
			c.awake[unit.key], more = true, true
		}
	}
	return more
}

// secretSettings lists the stores and generators, on which the targets of a chart's ExternalSecrets depend.
func (w *snapshot) secretSettings() []*Object {
	return slices.DeleteFunc(slices.Clone(w.objects), func(object *Object) bool {
		return !isStore(object) && object.key.Group != "generators."+v1.GroupVersion.Group
	})
}

func sameRelease(before, after *Unit) bool {
	if before == nil || after == nil || !reflect.DeepEqual(before.plan.release.releaseInputs, after.plan.release.releaseInputs) {
		return false
	}
	if old, now := before.outcome.installed, after.outcome.installed; old != nil && now != nil {
		return old.Digest == now.Digest && old.version == now.version
	}
	return before.outcome.installed == after.outcome.installed
}

// changedReleaseInputs names what differs of a HelmRelease that is not built in full, beside its spec.
func (u *Unit) changedReleaseInputs(earlier *Unit) (changed []string) {
	now, was := u.plan.release, earlier.plan.release
	if was == nil {
		return nil
	}
	if !slices.Equal(now.unread, was.unread) || u.State != Partial && !maps.Equal(now.texts, was.texts) {
		changed = append(changed, "its values")
	}
	if u.State == Partial {
		return changed
	}
	changed = append(changed, u.snapshot.changedVersion(earlier.snapshot)...)
	if old, found := earlier.outcome.installed, u.outcome.installed; old != nil && found != nil && old.Digest != found.Digest {
		return append(changed, "its chart")
	}
	changed = append(changed, changedFiles(was.from.localFiles(), now.from.localFiles())...)
	for i, source := range now.from.authors {
		if i > 0 && source != nil && (i >= len(was.from.authors) || was.from.authors[i] == nil || !sameSpec(source, was.from.authors[i])) {
			changed = append(changed, source.ID().String())
		}
	}
	return changed
}
