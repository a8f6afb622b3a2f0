package check

import (
	"context"
	"errors"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/values"
)

// subject is one ExternalSecret.
type subject struct {
	es     *v1.ExternalSecret
	object manifests.Object
	// owner gets the findings. It is object, or the ClusterExternalSecret that stands for it.
	owner manifests.Object
	// compared is false where the target is another subject's to compare, or nobody's.
	compared bool
}

// expand gives the ExternalSecrets that an object stands for, if Inlay's CRDs take it.
func (c *checker) expand(ctx context.Context, owner manifests.Object) (subjects []subject) {
	if admitted, refusal := c.validate(ctx, owner); !admitted {
		if refusal != (problem{}) {
			c.report.add(owner, refusal)
		}
		return nil
	}
	objects, selectsSome := []manifests.Object{owner}, true
	isParent := owner.GetKind() == v1.ClusterExternalSecretKind
	if isParent {
		var err error
		if objects, err = c.input.Children(ctx, owner, ""); err == nil && len(objects) == 0 {
			selectsSome = false
			objects, err = c.input.Children(ctx, owner, c.input.namespace)
		}
		if err != nil {
			c.addUnlessUnknown(owner, blocker(TopicField, "%v", err))
		}
	}
	for _, object := range objects {
		es := &v1.ExternalSecret{}
		if err := decode(object, es); err != nil {
			c.report.add(owner, blocker(TopicField, "%v", err))
			continue
		}
		_, exists := c.input.index[identity{v1.GroupVersion.Group, reference(object)}]
		subjects = append(subjects, subject{es: es, object: object, owner: owner, compared: !isParent || selectsSome && !exists})
	}
	return subjects
}

func (c *checker) checkExternalSecret(ctx context.Context, s subject) {
	sources := c.checkSources(ctx, s)
	if c.isLeftAlone(s.owner, sources) {
		if !sources.foreign {
			c.checkOperatorsFields(s)
		}
		return
	}
	// A flag can lift the guard, so what else is wrong matters too.
	unguarded, flag := c.pipeline, "--allowed-target-kinds"
	if unguarded.Guard.AnyKind = true; !c.options.Guard.AllowNonSecret {
		flag = "--unsafe-allow-non-secret-targets"
	}
	schedule, err := unguarded.Admit(ctx, s.es)
	if _, ofKind := errors.AsType[pipeline.KindError](err); ofKind {
		c.report.add(s.owner, blocker(TopicTarget, "%v", err))
		return
	}
	if refusal := c.options.Guard.Check(s.es.TargetReference()); refusal != nil {
		c.report.add(s.owner, blocker(TopicTarget, "%v", pipeline.KindError{Cause: refusal}).withFlag(flag))
	}
	if err != nil {
		c.addUnlessUnknown(s.owner, blocker(TopicField, "%v", err))
		return
	}

	c.checkDynamicSecrets(ctx, s, schedule)
	templates, err := c.pipeline.Templates(ctx, s.es)
	if err != nil {
		c.report.skip(s.owner, "%v", errors.Unwrap(err))
		return
	}
	if c.options.Fetch && (sources.unknown || c.input.hasVariable(s.owner, inRemoteKey)) {
		c.report.skip(s.owner, unknownValues)
	} else if c.options.Fetch && s.compared && !sources.blocked && c.compareFetched(ctx, s) {
		return
	}
	names := mask.NewKeys(s.es, templates, nil)
	if sample := c.comparePlaceholders(ctx, s, names); sample != nil && s.compared && !sources.blocked {
		c.compareUnread(ctx, s, sample, names)
	}
}

// checkDynamicSecrets finds the policies under which External Secrets Operator lets a generated credential end unnoticed.
func (c *checker) checkDynamicSecrets(ctx context.Context, s subject, schedule pipeline.Schedule) {
	for i, entry := range s.es.Spec.DataFrom {
		if entry.SourceRef == nil || entry.SourceRef.GeneratorRef == nil {
			continue
		}
		// checkSources has reported an error.
		switch ref, generator, _ := c.pipeline.Generator(ctx, s.es, *entry.SourceRef.GeneratorRef); {
		case generator.Login == nil:
		case s.es.Spec.Target.KeepsContent():
			c.report.add(s.owner, warning(TopicChange, "%s: would stop being Ready if the values of %s end, since its target is never rewritten", values.DataFromPath(i), ref))
		case schedule.Interval == 0:
			c.report.add(s.owner, warning(TopicChange, "%s: if the values of %s end, they would be replaced before that, whatever the refresh policy", values.DataFromPath(i), ref))
		case generator.Lifetime > 0 && schedule.Interval > generator.Lifetime/3*2:
			c.report.add(s.owner, warning(TopicChange, "%s: the token of %s would be replaced before it ends, which is sooner than refreshInterval says", values.DataFromPath(i), ref))
		}
	}
}

// checkSources sums up the stores and generators.
func (c *checker) checkSources(ctx context.Context, s subject) (all verdict) {
	used := values.StoreRefs(&s.es.Spec)
	if named := s.es.Spec.SecretStoreRef; c.options.Class.Required && named.Name != "" {
		used = append(used, named)
	}
	for _, store := range used {
		all.add(c.checkSource(ctx, s.owner, s.es.Namespace, v1.GroupVersion.String(), store.Reference(s.es.Namespace)))
	}
	if c.options.Class.Required && !all.own {
		return all
	}
	for i, entry := range s.es.Spec.DataFrom {
		if entry.SourceRef == nil || entry.SourceRef.GeneratorRef == nil {
			continue
		}
		if ref, err := c.options.Generators.Reference(*entry.SourceRef.GeneratorRef, s.es.Namespace); err != nil {
			c.report.add(s.owner, blocker(TopicGenerator, "spec.dataFrom[%d].sourceRef.generatorRef: %v", i, err))
			all.add(verdict{blocked: true})
		} else {
			all.add(c.checkSource(ctx, s.owner, s.es.Namespace, v1alpha1.GroupVersion.String(), ref))
		}
	}
	return all
}
