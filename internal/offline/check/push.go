package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// pusher is one PushSecret. owner gets the findings: it is that, or the ClusterPushSecret that stands for it.
type pusher struct {
	ps    *pushv1.PushSecret
	owner manifests.Object
	// assumed means that its ClusterPushSecret selects no namespace, so that what this one lacks says nothing.
	assumed bool
}

// lacks reports whether an assumed namespace is without a store or generator.
func (c *checker) lacks(p pusher, group string, ref v1.ObjectReference) bool {
	_, exists := c.input.index[identity{group, ref}]
	return p.assumed && ref.Namespace != "" && !exists
}

// expandPush gives the PushSecrets that an object stands for, but for children that are in the input themselves.
func (c *checker) expandPush(ctx context.Context, owner manifests.Object) (pushers []pusher) {
	if admitted, refusal := c.validate(ctx, owner); !admitted {
		if refusal != (problem{}) {
			c.report.add(owner, refusal)
		}
		return nil
	}
	var err error
	if owner.GetKind() == pushv1.PushSecretKind {
		pushers = []pusher{{ps: &pushv1.PushSecret{}, owner: owner}}
		err = decode(owner, pushers[0].ps)
	} else {
		var parent pushv1.ClusterPushSecret
		var namespaces []string
		if err = decode(owner, &parent); err == nil {
			namespaces, err = c.input.Selected(ctx, &v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
		}
		assumed := len(namespaces) == 0
		if assumed {
			namespaces = []string{c.input.namespace}
		}
		for _, namespace := range namespaces {
			child := v1.ObjectReference{Kind: pushv1.PushSecretKind, Namespace: namespace, Name: parent.ChildName()}
			if _, exists := c.input.index[identity{pushv1.GroupVersion.Group, child}]; !exists {
				pushers = append(pushers, pusher{children.PushChild(&parent, namespace), owner, assumed})
			}
		}
	}
	if err != nil {
		c.report.add(owner, blocker(TopicField, "%v", err))
		return nil
	}
	return pushers
}

func (c *checker) checkPushSecret(ctx context.Context, p pusher) {
	ctx = budget.Start(ctx)
	stores, all := c.checkPushStores(ctx, p)
	if c.isLeftAlone(p.owner, all) && (c.options.Class.Required || !all.own) {
		return
	}
	if _, err := c.pipeline.AdmitPush(p.ps); err != nil {
		c.report.add(p.owner, blocker(TopicField, "%v", err))
		return
	}
	if named := p.ps.Spec.Selector.GeneratorRef; named != nil {
		// Admitting it has checked the kind.
		if ref, _ := c.options.Generators.Reference(*named, p.ps.Namespace); !c.lacks(p, v1alpha1.GroupVersion.Group, ref) {
			c.checkSource(ctx, p.owner, p.ps.Namespace, v1alpha1.GroupVersion.String(), ref)
		}
	}
	sources, areReal, err := c.pushSources(ctx, p)
	if err != nil {
		c.report.add(p.owner, blocker(TopicTemplate, "%v", err))
		return
	}
	var items []push.Item
	for _, store := range stores {
		found, err := c.pushItems(ctx, p, store, sources)
		if items = append(items, found...); err != nil {
			c.report.add(p.owner, blocker(TopicPush, "%v", err))
			return
		}
	}
	push.Sort(items)
	if err := push.CheckPlaces(items); err != nil {
		c.report.add(p.owner, blocker(TopicPush, "%v", err))
	} else if c.comparePushers(p, items); areReal && c.options.Fetch {
		c.compareStored(ctx, p, items)
	} else {
		c.report.skip(p.owner, "what a push would write or refuse; --fetch compares the values of Secrets with the stores")
	}
}

// checkPushStores gives those that work.
func (c *checker) checkPushStores(ctx context.Context, p pusher) (working []v1.Store, all verdict) {
	var refs []v1.ObjectReference
	for _, named := range p.ps.Spec.SecretStoreRefs {
		if named.LabelSelector == nil {
			refs = append(refs, named.Reference(p.ps.Namespace))
			continue
		}
		for _, object := range c.input.objects {
			if ref := reference(object); ref == (pushv1.StoreRef{Kind: named.Kind, Name: ref.Name}).Reference(p.ps.Namespace) {
				if store, err := c.input.Store(ctx, ref); err == nil && named.Matches(store) {
					refs = append(refs, ref)
				}
			}
		}
	}
	for i, ref := range refs {
		if c.lacks(p, v1.GroupVersion.Group, ref) {
			c.report.skip(p.owner, "its SecretStores, since it selects no namespace")
			continue
		}
		one := c.checkSource(ctx, p.owner, p.ps.Namespace, v1.GroupVersion.String(), ref)
		if store, err := c.input.Store(ctx, ref); err == nil && one.own && !one.blocked && slices.Index(refs, ref) == i {
			working = append(working, store)
		}
		all.add(one)
	}
	return working, all
}

// pushSources gives the rendered sources by name. For one that is not at hand it makes up the keys that spec.data names.
func (c *checker) pushSources(ctx context.Context, p pusher) (_ map[string]providers.Source, areReal bool, _ error) {
	selector, name := p.ps.Spec.Selector, "<name>"
	var secrets []corev1.Secret
	if selector.GeneratorRef != nil {
		name = selector.GeneratorRef.Name
	} else if secrets = c.input.secrets(ctx, p.ps.Namespace, selector.Secret); selector.Secret.Name != "" {
		name = selector.Secret.Name
	}
	templates, err := c.pipeline.PushTemplates(ctx, p.ps)
	if len(secrets) == 0 || err != nil {
		sample := providers.Source{Data: map[string][]byte{}}
		for _, entry := range p.ps.Spec.Data {
			if key := entry.Match.SecretKey; key != "" {
				sample.Data[key] = nil
			}
		}
		return map[string]providers.Source{name: sample}, false, nil
	}
	sources := map[string]providers.Source{}
	for _, secret := range secrets {
		if sources[secret.Name], err = c.pipeline.RenderPush(ctx, p.ps, templates, pipeline.SourceOf(&secret)); err != nil {
			return nil, false, err
		}
	}
	return sources, true, nil
}

// pushItems gives none for a store whose credentials are not at hand, which its own check has said.
func (c *checker) pushItems(ctx context.Context, p pusher, store v1.Store, sources map[string]providers.Source) (items []push.Item, _ error) {
	if err := c.probes.CheckWrites(store); err != nil {
		return nil, err
	}
	writer, release, err := cmp.Or(c.readers, c.probes).Writer(ctx, store.Reference(), p.ps.Namespace)
	if err != nil {
		c.report.skip(p.owner, "its entries in a store that does not open here")
		return nil, nil
	}
	defer release()
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		found, err := c.pipeline.PlacedItems(ctx, p.ps, name, sources[name], store, writer)
		if items = append(items, found...); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// comparePushers finds two PushSecrets with one remote key. External Secrets Operator lets them overwrite each other.
func (c *checker) comparePushers(p pusher, items []push.Item) {
	for _, err := range c.pushed.Add(p.ps, items) {
		c.report.add(p.owner, blocker(TopicPush, "%v", err))
	}
}

// compareStored reads the stores, and plans the push that it does not make.
func (c *checker) compareStored(ctx context.Context, p pusher, items []push.Item) {
	policy := push.Policy{IfNotExists: p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists, Adopt: p.ps.Annotations[v1.AnnotationAdopt] == "true", Key: fingerprint.Random()}
	for _, own := range push.ByPlace(items, func(item push.Item) pushv1.Entry { return item.Record }) {
		change, err := c.planPush(ctx, p.ps, own, policy)
		switch {
		case errors.Is(err, errUnread):
			c.report.add(p.owner, warning(TopicFetch, "was not compared: %v", own[0].Wrap(err)))
		case err != nil:
			c.report.add(p.owner, blocker(TopicPush, "would be refused: %v", err))
		case change.Writes() && !change.IsWriteOnly():
			c.report.add(p.owner, warning(TopicChange, "%s would be written", own[0].Record))
		}
	}
}

var errUnread = errors.New("the store could not be read")

func (c *checker) planPush(ctx context.Context, ps *pushv1.PushSecret, items []push.Item, policy push.Policy) (*push.Change, error) {
	first := items[0].Record
	writer, release, err := c.readers.Writer(ctx, first.Store.Reference(ps.Namespace), ps.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	defer release()
	listed := push.Listed(ps)
	for i, entry := range listed {
		if located, err := push.Locate(writer, entry); err == nil && entry.Store == first.Store && entry.Place == "" {
			listed[i] = located
		}
	}
	change, err := push.Load(ctx, writer, first, listed, policy)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	return change, change.Set(ctx, items)
}
