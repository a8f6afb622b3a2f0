package externalsecret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

const revokeTimeout = 10 * time.Second

// errNeedsGenerator ends a notified refresh before it has written anything.
var errNeedsGenerator = errors.New("the target cannot be rendered without running a generator")

// generatedSource is a dataFrom entry that names a generator, during one sync.
type generatedSource struct {
	entry int
	ref   v1.GeneratorRef
	// name identifies it in the status.
	name string

	// output is what the target is rendered from. missing lists the keys that have no value in it yet.
	output  output
	missing []string
	// fresh is the generator's answer, if it has run. It runs at most once in a sync.
	fresh *providers.Generated
	// isFresh means that output is that answer.
	isFresh bool
	// repeated means that the answer holds the same credential as before.
	repeated bool
	kept     *keptSecret
}

// output is a generator's values, and when they end. The times are zero for values that do not.
type output struct {
	Data    map[string][]byte `json:"data"`
	Renewal time.Time         `json:"renewal,omitzero"`
	Expiry  time.Time         `json:"expiry,omitzero"`
	// Fingerprint is that of the generator's Identity, if it gave one.
	Fingerprint string `json:"fingerprint,omitempty"`
}

func generatedSources(es *v1.ExternalSecret) (sources []*generatedSource) {
	uses := map[string]int{}
	for i, entry := range es.Spec.DataFrom {
		if entry.SourceRef == nil || entry.SourceRef.GeneratorRef == nil {
			continue
		}
		ref := *entry.SourceRef.GeneratorRef
		name := ref.Kind + "/" + ref.Name
		if uses[name]++; uses[name] > 1 {
			name += "/" + strconv.Itoa(uses[name])
		}
		sources = append(sources, &generatedSource{entry: i, ref: ref, name: name})
	}
	return sources
}

func (s *generatedSource) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", values.DataFromPath(s.entry), err)
}

func (p *pass) runGenerator(ctx context.Context, source *generatedSource) error {
	if source.fresh != nil {
		return nil
	}
	if p.decision.storesOnly {
		return errNeedsGenerator
	}
	object, generator, err := p.pipeline.Generator(ctx, p.es, source.ref)
	if err != nil {
		return source.wrap(err)
	}
	made, err := generator.Generate(ctx, p.pool.CallersCredentials(p.es.Namespace))
	if err != nil {
		return source.wrap(fmt.Errorf("%s: %w", object, err))
	}
	source.fresh = &made
	return nil
}

// useFresh gives a source new values for all its keys.
func (p *pass) useFresh(ctx context.Context, source *generatedSource) error {
	if err := p.runGenerator(ctx, source); err != nil {
		return err
	}
	var fingerprint string
	if identity := source.fresh.Identity; identity != nil {
		fingerprint = p.options.FingerprintKey.Of([]byte(p.es.Namespace), []byte(p.es.Name), identity)
	}
	source.output, source.missing, source.isFresh = newOutput(source.fresh, fingerprint, source.output, p.start), nil, true
	return nil
}

// refresh is useFresh for values that are due. A credential that comes again keeps the kept text of its countdown.
func (p *pass) refresh(ctx context.Context, source *generatedSource) error {
	before := source.output
	if err := p.useFresh(ctx, source); err != nil {
		return err
	}
	if source.repeated = source.output.repeats(before); source.repeated && before.Data != nil {
		source.output.Data = before.Data
	}
	return nil
}

// revokeUnused gives up the leases of generated values that reached no target.
func (p *pass) revokeUnused(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	for _, source := range p.sources {
		// The next attempt will use what was kept, even if this one's write failed.
		isUsed := source.isFresh && (p.delivered || source.kept != nil && source.kept.written)
		if source.fresh != nil && source.fresh.Revoke != nil && !isUsed {
			if err := source.fresh.Revoke(ctx); err != nil {
				log.FromContext(ctx).Info("an unused lease could not be revoked, and stays until it expires", "cause", kube.Message(err.Error()))
			}
		}
	}
}

// generatedValues describes the sources' values in the target, after a change.
func (p *pass) generatedValues(change targets.Change) (described []v1.GeneratedValues) {
	for _, source := range p.sources {
		keys := slices.Concat(slices.Collect(maps.Keys(source.output.Data)), source.missing)
		slices.Sort(keys)
		next := v1.GeneratedValues{Generator: source.name, Keys: keys, Kept: source.ref.Keep, RenewalTime: timeOrNil(source.output.Renewal), ExpiryTime: timeOrNil(source.output.Expiry)}
		if live := p.live.Live; live == nil || !p.es.Spec.Target.KeepsContent() {
			next.Fingerprint = source.output.Fingerprint
		} else if source.isFresh && next.ExpiryTime != nil && !source.fresh.Rotates && !change.ContentChanged {
			// The target has older values, whose end no status tells. They were given for as long as these.
			next.ExpiryTime = timeOrNil(targets.LastWritten(live).Add(source.fresh.Lifetime))
			next.RenewalTime = next.ExpiryTime
		}
		described = append(described, next)
	}
	return described
}

func timeOrNil(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at).Rfc3339Copy())
}

func timeOrZero(at *metav1.Time) time.Time {
	if at == nil {
		return time.Time{}
	}
	return at.Time
}
