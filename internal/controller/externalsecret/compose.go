package externalsecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/targets"
)

// composition is what a sync wants its target to be.
type composition struct {
	// desired is nil when there is no data at all.
	desired *targets.Desired
	// regenerated, if set, says what desired makes anew although nobody asked for that.
	regenerated string
	// unverified means that desired has salted output whose inputs are not known. The next refresh renders it again.
	unverified bool
}

// composer renders a target so that no generated or salted value changes unless a policy or a user says so.
type composer struct {
	*pass
	read inputs
	// earlier is nil if no object holds the last sync's output.
	earlier *targets.Earlier
	// frozen means that what the target has is never rewritten, so a new value would disagree with it.
	frozen bool
}

func (p *pass) compose(ctx context.Context, read inputs) (composition, error) {
	c := composer{pass: p, read: read, frozen: p.live.Live != nil && p.es.Spec.Target.KeepsContent()}
	if len(p.sources) == 0 && len(read.Data) == 0 {
		return composition{}, nil
	}
	unresolved, err := c.takeKeptOrFresh(ctx)
	if err != nil {
		return composition{}, err
	}
	if c.isUnchanged(unresolved) {
		return composition{desired: targets.Repair(p.es, p.options.Delimiters)}, nil
	}
	if len(unresolved) > 0 || c.reusesSalted() || c.hasRepeated() {
		if c.earlier, err = p.findEarlier(ctx); err != nil {
			return composition{}, err
		}
	}
	if c.earlier == nil {
		return c.makeAnew(ctx, unresolved, c.isAwaitedFromBackup(unresolved) || slices.ContainsFunc(unresolved, c.isRenamed))
	}
	if err := c.recoverValues(ctx, unresolved); err != nil {
		return composition{}, err
	}
	if err := c.completeTogether(ctx, unresolved); err != nil {
		return composition{}, err
	}
	if err := c.recoverEnds(ctx, unresolved); err != nil {
		return composition{}, err
	}
	lacking := slices.DeleteFunc(unresolved, func(source *generatedSource) bool { return len(source.missing) == 0 })
	if len(lacking) == 0 {
		if desired, err := c.keepCountdowns(); desired != nil || err != nil {
			return composition{desired: desired}, err
		}
	}
	return c.reuse(ctx, lacking)
}

// takeKeptOrFresh gives values to the sources that have kept ones or are due new ones, and lists the others.
func (c *composer) takeKeptOrFresh(ctx context.Context) (unresolved []*generatedSource, err error) {
	for _, source := range c.sources {
		source.output, source.missing, source.isFresh, source.repeated = output{}, nil, false, false
		before, requested := c.history.generated(source.name), c.regenerates()
		if before != nil {
			source.output, source.missing = output{Renewal: timeOrZero(before.RenewalTime), Expiry: timeOrZero(before.ExpiryTime), Fingerprint: before.Fingerprint}, before.Keys
		}
		isKept, isRenamed := false, c.isRenamed(source)
		if source.ref.Keep || before != nil && before.Kept {
			if err := c.readKept(ctx, source); err != nil {
				return nil, source.wrap(err)
			}
			// A Secret from an earlier time with keep on, or with this generator, is out of date.
			if isKept = source.kept.document != nil && !isRenamed && (before == nil || before.Kept); isKept {
				recorded := source.output
				if source.output, source.missing = source.kept.document.output, nil; source.output.Renewal.IsZero() {
					// The first stored format has no end for values with no lease.
					source.output.Renewal, source.output.Expiry = recorded.Renewal, recorded.Expiry
				}
				requested = requested && source.kept.document.Request != c.es.Annotations[v1.AnnotationRegenerate]
			}
		}

		isNew := before == nil && c.history.wroteTarget() && !isKept && !isRenamed
		ends := !source.output.Renewal.IsZero() && !source.output.Renewal.After(c.start)
		switch {
		case isNew, !c.frozen && (requested || ends || c.decision.refresh && !source.ref.Keep):
			if err := c.refresh(ctx, source); err != nil {
				return nil, err
			}
		case !isKept:
			unresolved = append(unresolved, source)
		}
	}
	return unresolved, nil
}

// hasFresh reports whether a generator has given new values.
func (c *composer) hasFresh() bool {
	return slices.ContainsFunc(c.sources, func(source *generatedSource) bool { return source.isFresh && !source.repeated })
}

// isUnchanged reports whether rendering could change only what is salted, random or dated.
func (c *composer) isUnchanged(unresolved []*generatedSource) bool {
	keeps := slices.ContainsFunc(unresolved, func(source *generatedSource) bool { return source.ref.Keep })
	return c.live.intact && !c.edits.Any && !c.regenerates() && !keeps && !c.hasFresh() &&
		c.history.fingerprints.Inputs == c.inputsFingerprint(c.live.Record, c.read, c.history.sync)
}

// reusesSalted reports whether salted output may have to stay as it is.
func (c *composer) reusesSalted() bool {
	return c.es.Spec.Target.Template != nil && !c.decision.rerender && !c.regenerates() && !c.hasFresh() && !c.frozen
}

// findEarlier looks in the target or, after a rename, in the one before it.
func (p *pass) findEarlier(ctx context.Context) (*targets.Earlier, error) {
	if last := p.history.target; last != nil && !p.isTarget(*last) {
		live, _, err := p.readEarlier(ctx, *last)
		if err != nil {
			return nil, err
		}
		if live != nil {
			earlier, err := p.inspect(ctx, *last, live)
			if err != nil {
				return nil, err
			}
			return earlier.Earlier(), nil
		}
	}
	if p.live.Live == nil {
		return nil, nil
	}
	return p.live.Earlier(), nil
}

// isAwaitedFromBackup reports whether the status was restored and the target not yet. Nobody has deleted it to get new values.
func (c *composer) isAwaitedFromBackup(unresolved []*generatedSource) bool {
	last := c.status.LastSync
	return last != nil && last.UID != c.es.UID && last.TargetUID != "" && slices.ContainsFunc(unresolved, c.isIrreplaceable)
}

// isIrreplaceable is false for a credential that ends, since its issuer honours the old one beside a new one.
func (c *composer) isIrreplaceable(source *generatedSource) bool {
	return c.frozen || source.output.Renewal.IsZero()
}

// isIncidental reports whether only a label, one of Inlay's annotations or the end of a suspension has led to this sync of an intact target.
// None of those asks for a new value, however far off the next refresh is.
func (c *composer) isIncidental() bool {
	return c.live.intact && !c.decision.refresh && !c.hasFresh() && (c.edits.Any || suspension.IsResumed(c.status.Conditions))
}

// recoverValues finds what it can of the sources' values in the earlier output. It leaves the other keys in missing.
func (c *composer) recoverValues(ctx context.Context, unresolved []*generatedSource) error {
	type place struct {
		source *generatedSource
		key    string
	}
	places := map[string]place{}
	for _, source := range unresolved {
		if err := c.findKeys(ctx, source); err != nil {
			return err
		}
		for _, key := range source.missing {
			places[targets.Placeholder(0)] = place{source, key}
		}
	}
	if len(places) == 0 {
		return nil
	}
	recovered := c.earlier.Recover(slices.Collect(maps.Keys(places)), func(found map[string]string) (*targets.Desired, error) {
		outputs := c.outputs()
		for placeholder, place := range places {
			outputs[place.source.entry][place.key] = []byte(placeholder)
			if value, isFound := found[placeholder]; isFound {
				outputs[place.source.entry][place.key] = []byte(value)
			}
		}
		return c.render(outputs)
	})
	for placeholder, value := range recovered {
		source, key := places[placeholder].source, places[placeholder].key
		source.output.Data[key] = []byte(value)
		source.missing = slices.DeleteFunc(source.missing, func(missing string) bool { return missing == key })
	}
	return nil
}

// findKeys sets the keys that a source is missing. A key that the generator did not have last time gets a new value.
func (c *composer) findKeys(ctx context.Context, source *generatedSource) error {
	before := source.missing
	source.output.Data, source.missing = map[string][]byte{}, slices.Clone(before)
	if (c.decision.storesOnly || !c.isLocal(ctx, source)) && before != nil {
		return nil
	}
	if err := c.runGenerator(ctx, source); err != nil {
		return err
	}
	// Without a status nothing tells when the earlier lease ends, or the next rotation comes.
	if source.fresh.Lifetime > 0 && source.output.Renewal.IsZero() && (source.fresh.Revoke != nil || source.fresh.Rotates) {
		return c.useFresh(ctx, source)
	}
	source.missing = nil
	for key, value := range source.fresh.Data {
		if before == nil || slices.Contains(before, key) {
			source.missing = append(source.missing, key)
		} else {
			source.output.Data[key] = value
		}
	}
	return nil
}

// isLocal reports whether a generator runs in this process, and makes each key by itself.
func (c *composer) isLocal(ctx context.Context, source *generatedSource) bool {
	_, generator, _ := c.pipeline.Generator(ctx, c.es, source.ref)
	return generator.Keys != nil
}

// reuse keeps the fields that cannot be rendered again: those with a value that the sources lack, and salted ones.
func (c *composer) reuse(ctx context.Context, lacking []*generatedSource) (composition, error) {
	same, known := c.compareInputs()
	if len(lacking) == 0 && (!c.reusesSalted() || known && !same && c.schedule.OnChange || !known && c.decision.refresh || !c.earlier.Marked) {
		return c.makeAnew(ctx, nil, false)
	}
	first, err := c.render(c.outputsWithPlaceholders(0))
	var second *targets.Desired
	if err == nil {
		second, err = c.render(c.outputsWithPlaceholders(1))
	}
	irreplaceable := slices.ContainsFunc(lacking, c.isIrreplaceable) || len(lacking) > 0 && c.isIncidental()
	if err != nil {
		// Real values tell a template that fails from one that only refuses a placeholder.
		return c.makeAnew(ctx, lacking, irreplaceable)
	}

	if first == nil {
		return composition{}, nil
	}

	found := c.earlier.Reuse(first, second, same)
	keeps := slices.ContainsFunc(lacking, func(source *generatedSource) bool { return source.ref.Keep })
	if len(lacking) > 0 {
		found.Missing += found.MissingMetadata
	}
	unchanged := c.earlier.Marked && (same && !c.hasFresh() || !known && !found.OthersDiffer)
	switch {
	case found.Reused+found.Missing == 0:
		return composition{desired: first}, c.completeKept(ctx, lacking)
	case found.Missing == 0 && !keeps && (unchanged || c.frozen):
		return composition{desired: found.Desired, unverified: !known}, nil
	case len(lacking) == 0:
		held := composition{desired: first}
		if !c.schedule.OnChange && found.Reused > 0 {
			held.regenerated = "spec.target.template: its random or salted output would be made anew, which the refresh policy does not ask for"
		}
		return held, nil
	}
	// The value may be in a field that is no longer rendered. An immutable target gets no field that could disagree with it.
	isSealed := c.frozen && c.es.Spec.Target.Immutable
	wasThere := c.earlier.Synced && !isSealed || found.Present && (c.earlier.Marked || keeps)
	return c.makeAnew(ctx, lacking, irreplaceable && wasThere)
}

// completeKept gives a value to the keys that no template uses yet, where the generator can make one by itself.
func (c *composer) completeKept(ctx context.Context, lacking []*generatedSource) error {
	for _, source := range lacking {
		if c.isLocal(ctx, source) && source.ref.Keep {
			if err := c.fillMissing(ctx, source); err != nil {
				return err
			}
		}
	}
	return nil
}

// fillMissing makes the values that a source lacks. Those of a dynamic secret belong together, so it is replaced whole.
func (c *composer) fillMissing(ctx context.Context, source *generatedSource) error {
	recovered := source.output.Data
	if err := c.useFresh(ctx, source); err != nil {
		return err
	}
	if c.isLocal(ctx, source) {
		source.output.Data = maps.Clone(source.output.Data)
		maps.Copy(source.output.Data, recovered)
	}
	return nil
}

// makeAnew renders with new values for what the sources lack. lost means that this replaces values which are in use.
func (c *composer) makeAnew(ctx context.Context, lacking []*generatedSource, lost bool) (result composition, err error) {
	var paths []string
	for _, source := range lacking {
		paths = append(paths, values.DataFromPath(source.entry))
		if err := c.fillMissing(ctx, source); err != nil {
			return composition{}, err
		}
	}
	if lost {
		result.regenerated = fmt.Sprintf("%s: the generated value cannot be recovered from %s, so a new one would replace it", strings.Join(paths, ", "), c.target.ref)
	}
	result.desired, err = c.render(c.outputs())
	return result, err
}

// outputs gives a copy of each source's values, by its index in dataFrom.
func (c *composer) outputs() pipeline.Outputs {
	outputs := pipeline.Outputs{}
	for _, source := range c.sources {
		outputs[source.entry] = map[string][]byte{}
		maps.Copy(outputs[source.entry], source.output.Data)
	}
	return outputs
}

func (c *composer) outputsWithPlaceholders(round int) pipeline.Outputs {
	outputs := c.outputs()
	for _, source := range c.sources {
		for _, key := range source.missing {
			outputs[source.entry][key] = []byte(targets.Placeholder(round))
		}
	}
	return outputs
}

// render gives nil when there is no data at all.
func (c *composer) render(outputs pipeline.Outputs) (*targets.Desired, error) {
	data, err := c.read.With(outputs)
	if err != nil {
		return nil, err
	}
	return c.pipeline.Render(c.es, c.read.Inputs, data, c.live.Schema)
}
