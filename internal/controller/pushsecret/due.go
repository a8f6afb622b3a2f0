package pushsecret

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

type action int

const (
	// rest reaches no store.
	rest action = iota
	// fill writes only the entries that a store lacks.
	fill
	// replace writes whatever differs. A generator makes new values for it.
	replace
)

// due is what a reconcile does, and what its status then says of it.
type due struct {
	action action
	next   pushv1.LastPush
	// refresh moves the time of the next periodic push.
	refresh bool
	forced  bool
	// asked means that a person has asked for new generated values, and edited that the spec says something else of what is pushed.
	asked, edited bool
	// confirmed means that a person has let this write replace a newer value. That does for all that it loses.
	confirmed bool
}

// dueInput is all that decides whether a push is due.
type dueInput struct {
	now      time.Time
	ps       *pushv1.PushSecret
	status   *pushv1.PushSecretStatus
	interval time.Duration
	// content and sources are what LastPush would say now.
	content, sources string
	// recheck means that an entry may have been deleted by another PushSecret.
	recheck bool
	// once means that the spec generates values which nothing would replace by itself.
	once bool
}

func (p *pass) findDue(ctx context.Context) (due, error) {
	in := dueInput{now: p.start, ps: p.ps, status: &p.status, interval: p.interval, content: contentHash(&p.ps.Spec), recheck: p.memo.recheck.Swap(false)}
	var versions []string
	if p.ps.Spec.Selector.Secret != nil {
		var err error
		if versions, err = p.findSecrets(ctx); err != nil {
			return due{}, err
		}
		// A Secret that has gone changes no version if it was no longer selected.
		in.recheck = in.recheck || len(p.sourceNames) == 0 && len(p.status.Entries) > 0 && p.interval > 0
	}
	if named := p.ps.Spec.Selector.GeneratorRef; named != nil {
		// Running it reports a failure.
		_, generator, err := p.pipeline.Generator(ctx, pipeline.AsExternalSecret(p.ps), *named)
		if generator.Fixed != nil {
			in.content = p.options.FingerprintKey.Of([]byte(in.content), fmt.Appendf(nil, "%q", generator.Fixed))
		}
		if status := &p.status; status.LastPush == nil && status.RefreshTime != nil && generator.Lifetime > 0 {
			// External Secrets Operator has pushed a token, and would let it expire.
			status.RenewalTime = new(metav1.NewTime(renewalOf(status.RefreshTime.Time, providers.Generated{Lifetime: generator.Lifetime})))
			status.ExpiryTime = new(metav1.NewTime(status.RefreshTime.Add(generator.Lifetime)))
		}
		ends := p.interval > 0 || p.status.RenewalTime != nil || generator.Lifetime > 0
		p.once = generator.Fixed == nil && (p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists || !ends)
		in.once = p.once
		for i, entry := range p.status.Entries {
			// So it is also with what was pushed by External Secrets Operator, or under another policy.
			p.status.Entries[i].Once = (entry.Once || p.once && err == nil && entry.Source == "" && !entry.Obsolete) && !hasStore(p.stores.foreign, entry.Store)
		}
	}
	for _, store := range p.stores.own {
		versions = append(append(versions, store.Reference().String()), store.StoreSpec().Provider.Location()...)
	}
	in.sources = lastsync.Hash(versions...)
	if p.status.LastPush == nil && p.status.RefreshTime != nil && p.interval > 0 && p.changedSince(ctx, p.status.RefreshTime.Time) {
		in.recheck = true
	}
	return decide(in), nil
}

// contentHash leaves out when and where values go, which is no reason to generate new ones.
func contentHash(spec *pushv1.PushSecretSpec) string {
	content := spec.WithDefaults()
	content.RefreshInterval, content.SecretStoreRefs, content.DeletionPolicy = "", nil, ""
	for i := range content.DataTo {
		content.DataTo[i].StoreRef = pushv1.StoreRef{}
	}
	return lastsync.HashOf(content)
}

// decide says what is due. It is pure.
func decide(in dueInput) due {
	ps, status := in.ps, in.status
	request := cmp.Or(ps.Annotations[v1.AnnotationForceSync], ps.Annotations["force-sync"])
	edited := status.SyncedResourceVersion != ps.SyncVersion()
	var last pushv1.LastPush
	if status.LastPush != nil {
		last = *status.LastPush
	} else if push.IsPushed(ps) {
		// External Secrets Operator has pushed this.
		last = pushv1.LastPush{Content: in.content, Sources: in.sources, Forced: last.Forced.With(request)}
	}
	d := due{next: pushv1.LastPush{Content: in.content, Sources: in.sources, Forced: last.Forced.With(request)}, forced: last.Forced.IsNew(request)}
	periodic := status.RefreshTime == nil || in.interval > 0 && !in.now.Before(nextRefresh(status, in.interval, in.now))
	moved := last.Sources != in.sources
	d.edited = last.Content != in.content

	if ps.Spec.Selector.GeneratorRef == nil {
		d.refresh = edited || periodic || moved && in.interval > 0 || status.Conditions.Ready().Status != metav1.ConditionTrue
		if d.refresh || in.recheck || slices.ContainsFunc(status.Entries, isObsolete) {
			d.action = replace
		} else {
			d.next.Sources = last.Sources
		}
	} else {
		ends := status.RenewalTime != nil && !status.RenewalTime.After(in.now)
		requested := status.Regenerated.IsNew(ps.Annotations[v1.AnnotationRegenerate])
		d.asked = requested || d.forced || status.PushPending
		wasOnce := slices.ContainsFunc(status.Entries, func(entry pushv1.Entry) bool { return entry.Once && !entry.Obsolete })
		if in.once && status.RefreshTime == nil && !d.asked && slices.ContainsFunc(slices.Collect(maps.Keys(ps.Annotations)), pushv1.IsInherited) {
			// The one before it has generated the values.
			d.action, d.refresh = fill, true
		} else if periodic || ends || d.asked || !in.once && (d.edited || wasOnce) {
			d.action, d.refresh = replace, true
		} else if d.edited {
			d.action, d.refresh = fill, true
		} else if moved || in.recheck || edited && ps.Annotations[v1.AnnotationAdopt] == "true" {
			d.action = fill
		}
	}
	if ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists {
		d.action = min(d.action, fill)
	}
	return d
}

func nextRefresh(status *pushv1.PushSecretStatus, interval time.Duration, now time.Time) time.Time {
	if status.RefreshTime.After(now.Add(interval)) {
		// A time far ahead is another clock's.
		return now
	}
	return status.RefreshTime.Add(interval)
}
