package externalsecret

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

const (
	// lateRotation is how long a service may state its next rotation while it still gives the old values, as Vault does on a schedule.
	// It is also the longest pause between two requests for values that are overdue.
	lateRotation = time.Minute
	// A certificate counts as issued for a sync if it starts between these two around it. Issuers backdate theirs.
	issuedBeforeSync, issuedAfterSync = time.Hour, 5 * time.Minute
)

// renewalOf leaves the last third of a lifetime for retries, and for pods to pick up the new values.
func renewalOf(from time.Time, lifetime time.Duration) time.Time {
	return later(from.Add(lifetime/3*2).Truncate(time.Second), ceilToSecond(from.Add(pipeline.ShortestInterval)))
}

// ceilToSecond suits the status, which holds whole seconds. A kept Secret must have the same time.
func ceilToSecond(at time.Time) time.Time { return at.Add(time.Second - 1).Truncate(time.Second) }

// newOutput says when a generator's answer must be replaced. before is what it takes the place of. It is pure.
func newOutput(made *providers.Generated, fingerprint string, before output, now time.Time) output {
	next := output{Data: made.Data, Fingerprint: fingerprint}
	if made.Lifetime <= 0 {
		return next
	}
	next.Renewal, next.Expiry = renewalOf(now, made.Lifetime), now.Add(made.Lifetime)
	if !made.Rotates {
		return next
	}
	next.Renewal = ceilToSecond(next.Expiry)
	overdue := now.Sub(before.Expiry)
	if next.repeats(before) && !before.Expiry.IsZero() && overdue >= 0 && (overdue < lateRotation || made.Lifetime <= time.Second) {
		next.Renewal, next.Expiry = ceilToSecond(now.Add(min(max(overdue/4, pipeline.ShortestInterval), lateRotation))), before.Expiry
	}
	return next
}

// repeats reports whether two outputs differ at most in members that count down.
func (o output) repeats(before output) bool {
	return o.Fingerprint != "" && o.Fingerprint == before.Fingerprint
}

// endAsStated sets the times of values that no sync has recorded them for.
func (o *output) endAsStated(stated expiry.Validity, now time.Time) {
	if stated.Until.IsZero() {
		return
	}
	if stated.From.IsZero() {
		stated.From = now
	}
	o.Renewal, o.Expiry = renewalOf(stated.From, stated.Until.Sub(stated.From)), stated.Until
}

// learnEnds finds when the values of an assumed sync end, since a policy that never refreshes would let them expire. It runs no generator.
func (p *pass) learnEnds(ctx context.Context) error {
	last := p.status.LastSync
	if last == nil || !last.Assumed || p.history.of != p.es || p.attempts.endsLearned {
		return nil
	}
	isComplete := true
	for _, source := range generatedSources(p.es) {
		values := p.history.generated(source.name)
		_, generator, err := p.pipeline.Generator(ctx, p.es, source.ref)
		if isComplete = isComplete && err == nil; values == nil || values.RenewalTime != nil || generator.Login == nil {
			continue
		}
		stated, err := p.assumedEnd(ctx, source.ref, generator.Description)
		if err != nil {
			return source.wrap(err)
		}
		source.output.endAsStated(stated, p.start)
		values.RenewalTime, values.ExpiryTime = timeOrNil(source.output.Renewal), timeOrNil(source.output.Expiry)
	}
	p.attempts.endsLearned = isComplete
	return nil
}

// assumedEnd reads the kept output, or else the target.
func (p *pass) assumedEnd(ctx context.Context, ref v1.GeneratorRef, generator generators.Description) (none expiry.Validity, _ error) {
	if ref.Keep {
		kept, err := p.keptBy(ctx, p.es, ref)
		if err != nil {
			return none, err
		}
		if kept.document != nil {
			return expiry.Of(kept.document.Data), nil
		}
	}
	if p.history.target == nil || ref.Keep && generator.Lifetime == 0 {
		return none, nil
	}
	live, _, err := p.readEarlier(ctx, *p.history.target)
	if err != nil || live == nil {
		return none, err
	}
	held := map[string][]byte{}
	data, _ := live.Object["data"].(map[string]any)
	for key, value := range data {
		text, _ := value.(string)
		if held[key] = []byte(text); p.history.target.IsSecret() {
			held[key], _ = base64.StdEncoding.DecodeString(text)
		}
	}
	synced := timeOrZero(p.status.RefreshTime)
	if generator.Lifetime == 0 {
		return issuedFor(synced, held), nil
	}
	// A target that keeps its content is older than its last sync.
	return tokenEnd(generator, held, kube.Sooner(synced, targets.LastWritten(live))), nil
}

// issuedFor looks among a target's values for a certificate or a JWT that was issued for a sync.
func issuedFor(synced time.Time, held map[string][]byte) (earliest expiry.Validity) {
	for _, value := range held {
		stated := expiry.Of(map[string][]byte{"": value})
		isOurs := stated.From.After(synced.Add(-issuedBeforeSync)) && stated.From.Before(synced.Add(issuedAfterSync))
		if isOurs && (earliest.Until.IsZero() || stated.Until.Before(earliest.Until)) {
			earliest = stated
		}
	}
	return earliest
}

// tokenEnd believes what a target states under the generator's own keys, and otherwise the kind's lifetime.
// It gives no start, so the token stays for two thirds of what is left of it, and a takeover rewrites none that still works.
func tokenEnd(generator generators.Description, held map[string][]byte, written time.Time) expiry.Validity {
	maps.DeleteFunc(held, func(key string, _ []byte) bool { return !slices.Contains(generator.Together, key) })
	if until := expiry.Of(held).Until; until.After(written) {
		return expiry.Validity{Until: until}
	}
	return expiry.Validity{Until: written.Add(generator.Lifetime)}
}

// recoverEnds reads the end of recovered values from themselves, where no status tells it. Those that state none, or are due, are replaced.
func (c *composer) recoverEnds(ctx context.Context, recovered []*generatedSource) error {
	for _, source := range recovered {
		if source.fresh == nil || source.fresh.Lifetime <= 0 || !source.output.Renewal.IsZero() {
			continue
		}
		source.output.endAsStated(expiry.Of(source.output.Data), c.start)
		if renewal := source.output.Renewal; renewal.IsZero() || !c.frozen && !renewal.After(c.start) {
			if err := c.useFresh(ctx, source); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepCountdowns gives the target as it is if a generator has repeated its credential and nothing else has changed. Otherwise it gives nil.
func (c *composer) keepCountdowns() (*targets.Desired, error) {
	if !c.hasRepeated() || c.hasFresh() || c.regenerates() {
		return nil, nil
	}
	if same, _ := c.compareInputs(); !same {
		return nil, nil
	}
	first, err := c.render(c.outputs())
	if err != nil || first == nil {
		return nil, err
	}
	if c.decision.rerender {
		// Salted output is made anew, so the target changes anyway.
		if second, err := c.render(c.outputs()); err != nil || c.earlier.Reuse(first, second, false).Reused > 0 {
			return nil, err
		}
	}
	return c.earlier.Reuse(first, first, true).Desired, nil
}

func (c *composer) hasRepeated() bool {
	return slices.ContainsFunc(c.sources, func(source *generatedSource) bool { return source.repeated })
}
