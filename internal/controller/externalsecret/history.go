package externalsecret

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
)

// history is what is known of the last sync: the ExternalSecret's own or, until it has had one, that of the one it replaces.
type history struct {
	// sync is nil if there has been none.
	sync         *v1.LastSync
	target       *v1.TargetReference
	policy       v1.CreationPolicy
	fingerprints v1.Fingerprints
	// of is the ExternalSecret that made the sync.
	of *v1.ExternalSecret
}

// assumedStatus is a status of an earlier format, and the same completed.
type assumedStatus struct {
	syncVersion  string
	fingerprints v1.Fingerprints
	completed    v1.ExternalSecretStatus
}

// completeStatus fills in what a status from the first stored format, or from External Secrets Operator, lacks.
// That is no reason to write it: it is remembered until there is one.
func (p *pass) completeStatus(ctx context.Context) {
	status := &p.status
	if status.SyncedResourceVersion == "" && status.ObservedGeneration == 0 {
		// An annotation that came with the object is from before a restore.
		status.Regenerated = status.Regenerated.With(p.es.Annotations[v1.AnnotationRegenerate])
	}
	if status.SyncedResourceVersion == "" || status.LastSync != nil {
		p.attempts.assumed = nil
		return
	}

	assumed := p.attempts.assumed
	if assumed == nil || assumed.syncVersion != status.SyncedResourceVersion || assumed.fingerprints != status.Fingerprints {
		assumed = &assumedStatus{syncVersion: status.SyncedResourceVersion, fingerprints: status.Fingerprints}
		last, policy := p.assumeSync(ctx, p.es)
		assumed.completed = v1.ExternalSecretStatus{LastSync: last, CreationPolicy: policy, Target: lastsync.Target(p.es), Fingerprints: status.Fingerprints}
		if status.SyncedResourceVersion == p.syncVersion {
			assumed.completed.Regenerated = v1.UsedValues(nil).With(p.es.Annotations[v1.AnnotationRegenerate])
		}
		p.attempts.assumed = assumed
	}
	for _, status := range []*v1.ExternalSecretStatus{&p.status, &p.stored} {
		completed := assumed.completed.DeepCopy()
		status.LastSync, status.Target, status.Fingerprints = completed.LastSync, completed.Target, completed.Fingerprints
		status.CreationPolicy, status.Regenerated = completed.CreationPolicy, completed.Regenerated
	}
}

func (p *pass) assumeSync(ctx context.Context, es *v1.ExternalSecret) (*v1.LastSync, v1.CreationPolicy) {
	last, policy := lastsync.Assume(es)
	last.Stores = p.storeLocations(ctx, es)
	for _, source := range generatedSources(es) {
		values := v1.GeneratedValues{Generator: source.name, Kept: source.ref.Keep}
		_, generator, _ := p.pipeline.Generator(ctx, es, source.ref)
		if generator.Fixed != nil || source.ref.Kind == v1alpha1.FakeKind {
			continue
		}
		if generator.Login != nil {
			values.RenewalTime = es.Status.RenewalTime
		}
		last.Generators = append(last.Generators, values)
	}
	return &last, policy
}

// recall sets the history.
func (p *pass) recall(ctx context.Context) error {
	status := &p.status
	p.history = history{of: p.es}
	if status.LastSync != nil {
		p.history = history{status.LastSync, status.Target, status.CreationPolicy, status.Fingerprints, p.es}
	}
	for _, name := range p.es.Predecessors() {
		other, err := p.cluster.ExternalSecret(ctx, client.ObjectKey{Namespace: p.es.Namespace, Name: name})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("%s: %w", v1.AnnotationReplaces, err)
		} else if err != nil || !p.es.Replaces(other) {
			continue
		}
		other = other.DeepCopy()
		p.predecessors = append(p.predecessors, other)
		_, isSuspended := v1.Suspension(other)
		if _, isRolledBack := other.Annotations[v1.AnnotationRollback]; (isSuspended || isRolledBack) && status.Replaced != p.es.Annotations[v1.AnnotationReplaces] {
			return fmt.Errorf("%s: ExternalSecret %s is suspended or rolled back, and taking its place would undo that; resume it first", v1.AnnotationReplaces, name)
		}
		// The later of two syncs wrote what the target holds.
		isLater := p.history.target == nil || p.history.of.Status.RefreshTime.Before(other.Status.RefreshTime)
		if !isLater || lastsync.Target(other) == nil || status.Replaced == p.es.Annotations[v1.AnnotationReplaces] {
			continue
		}
		p.history = history{other.Status.LastSync, lastsync.Target(other), other.Status.CreationPolicy, other.Status.Fingerprints, other}
		if p.history.sync == nil {
			p.history.sync, p.history.policy = p.assumeSync(ctx, other)
		}
	}

	p.edits = lastsync.Edits{}
	if last := p.history.sync; last != nil && (p.syncVersion != status.SyncedResourceVersion || last.UID != p.es.UID) {
		p.edits = lastsync.Compare(p.es, last)
	}
	return nil
}

// described is the part of the next LastSync that comes from the ExternalSecret alone.
func (p *pass) described() v1.LastSync {
	if p.description == nil {
		p.description = new(lastsync.Describe(p.es))
	}
	return *p.description
}

// regenerates reports whether inlay.dev/regenerate has a new value.
func (p *pass) regenerates() bool {
	return p.status.Regenerated.IsNew(p.es.Annotations[v1.AnnotationRegenerate])
}

// startsKeeping reports whether keep has been turned on for a value that the target already holds.
func (p *pass) startsKeeping() bool {
	isWritten := p.history.target != nil && p.isTarget(*p.history.target) && p.es.Spec.Target.Creation() != v1.CreationNone
	return isWritten && !p.edits.Content && slices.ContainsFunc(generatedSources(p.es), func(source *generatedSource) bool {
		before := p.history.generated(source.name)
		return source.ref.Keep && before != nil && !before.Kept
	})
}

// checkNotReplaced stops an ExternalSecret whose target another has taken over.
func (p *pass) checkNotReplaced(ctx context.Context) error {
	otherWriters, err := p.otherWriters(ctx)
	for _, otherWriter := range otherWriters {
		if otherWriter.Replaces(p.es) && otherWriter.Status.Replaced != "" {
			return fmt.Errorf("spec.target: ExternalSecret %s has taken this one's place, so this one can be deleted", otherWriter.Name)
		}
	}
	return err
}

// wroteTarget reports whether the last sync left an object behind.
func (h history) wroteTarget() bool {
	return h.target != nil && (h.sync.TargetUID != "" || h.sync.Assumed)
}

// generated gives nil for a generator that the last sync did not use.
func (h history) generated(name string) *v1.GeneratedValues {
	for i := 0; h.sync != nil && i < len(h.sync.Generators); i++ {
		if h.sync.Generators[i].Generator == name {
			return &h.sync.Generators[i]
		}
	}
	return nil
}

// first gives the earliest of one of the generated values' times, or nil.
func first(last *v1.LastSync, timeOf func(v1.GeneratedValues) *metav1.Time) (earliest *metav1.Time) {
	for i := 0; last != nil && i < len(last.Generators); i++ {
		if at := timeOf(last.Generators[i]); at != nil && (earliest == nil || at.Before(earliest)) {
			earliest = at
		}
	}
	return earliest
}
