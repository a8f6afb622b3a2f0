package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/stores"
)

// use is a store or generator, as the ExternalSecrets of one namespace meet it.
type use struct {
	source    v1.ObjectReference
	namespace string
}

// verdict is what a use comes to. The zero value means that it works.
type verdict struct {
	blocked bool
	// foreign means that a controller of another class serves it, and own that it is a store of this one.
	foreign, own bool
	// unknown means that its settings have a variable, so that it cannot be read.
	unknown bool
	// flag would lift the block.
	flag string
}

func (v *verdict) add(one verdict) {
	v.blocked, v.foreign, v.own = v.blocked || one.blocked, v.foreign || one.foreign, v.own || one.own
	v.unknown = v.unknown || one.unknown
}

// isLeftAlone reports whether Inlay would not serve an object with these stores and generators. It names one that nobody would.
func (c *checker) isLeftAlone(owner manifests.Object, sources verdict) bool {
	if sources.foreign && sources.own {
		c.report.add(owner, blocker(TopicClass, "uses stores of two controller classes, so no controller would serve all of it: move them together"))
	}
	return sources.foreign || c.options.Class.Required && !sources.own
}

// judge reports on a store or generator, once for each namespace.
func (c *checker) judge(ctx context.Context, object manifests.Object, namespace string) verdict {
	key := use{reference(object), namespace}
	if known, judged := c.verdicts[key]; judged {
		return known
	}
	var outcome verdict
	if found := c.examine(ctx, object, namespace); found != (problem{}) {
		outcome = verdict{blocked: found.severity == Blocker, foreign: found.topic == TopicClass, flag: found.flag}
		if outcome.foreign && c.options.Class.Required {
			c.report.skip(object, "it is not of the class %s, so it and its users stay with External Secrets Operator", c.options.Class.Name)
			c.checkThirdClass(ctx, object)
		} else {
			c.report.add(object, found)
		}
	}
	outcome.own = !outcome.foreign && object.GroupVersionKind().Group == v1.GroupVersion.Group
	outcome.unknown = c.input.hasVariable(object, inSpec)
	c.verdicts[key] = outcome
	return outcome
}

// checkUnused judges what no ExternalSecret has named.
func (c *checker) checkUnused(ctx context.Context, sources []manifests.Object) {
	used := map[v1.ObjectReference]bool{}
	for key := range c.verdicts {
		used[key.source] = true
	}
	for _, object := range sources {
		// Beside External Secrets Operator, a generator that Inlay's ExternalSecrets do not use is no concern of Inlay's.
		if !used[reference(object)] && (!c.options.Class.Required || object.GroupVersionKind().Group == v1.GroupVersion.Group) {
			c.judge(ctx, object, cmp.Or(object.GetNamespace(), c.input.namespace))
		}
	}
}

func (c *checker) examine(ctx context.Context, object manifests.Object, namespace string) problem {
	kind, isGenerator := object.GetKind(), object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
	switch {
	case isGenerator && c.options.Generators.Objects()[kind] == nil:
		return blocker(TopicGenerator, "%v", generators.ErrUnsupported)
	case !isGenerator && kind != v1.SecretStoreKind && kind != v1.ClusterSecretStoreKind:
		return blocker(TopicKind, "Inlay does not have this kind")
	}
	if admitted, refusal := c.validate(ctx, object); !admitted {
		return refusal
	}
	if isGenerator {
		return c.examineGenerator(ctx, object, namespace)
	}

	store, err := c.input.Store(ctx, reference(object))
	if err != nil {
		// Overlays for several clusters define one store in several ways.
		c.report.skip(object, "%v", err)
		return problem{}
	}
	if class := store.StoreSpec().Controller; !stores.Serves(c.options.Class, class) {
		return otherClass(class)
	}
	c.checkAccounts(ctx, object, store, namespace)
	if _, err = c.probes.Reader(ctx, store.Reference(), namespace); err != nil {
		// The pool puts the store's name in front.
		return c.explain(object, TopicStore, err, strings.TrimPrefix(err.Error(), store.Reference().String()+": "))
	}
	return problem{}
}

// validate asks Inlay's CRDs. An object that cannot be read is not admitted, and has no problem either.
func (c *checker) validate(ctx context.Context, object manifests.Object) (bool, problem) {
	if object.Object["sops"] != nil {
		c.report.skip(object, "encrypted with SOPS")
		return false, problem{}
	}
	err := c.input.Admit(ctx, object)
	if err != nil && c.input.hasVariable(object, anyField) {
		// The faults of a placeholder are passed over.
		if err = c.input.Admit(ctx, replaceIn(object, variable, placeholder.For("variable"))); err == nil {
			c.report.skip(object, unknownValues)
			return false, problem{}
		}
	}
	if err != nil {
		return false, blocker(TopicField, "Inlay's CRD would drop or refuse: %v", err)
	}
	return true, problem{}
}

func (c *checker) examineGenerator(ctx context.Context, object manifests.Object, namespace string) problem {
	typed := c.options.Generators.Objects()[object.GetKind()]
	if err := decode(object, typed); err != nil {
		return blocker(TopicGenerator, "%v", err)
	}
	generator, err := c.options.Generators.Load(typed)
	switch {
	case err != nil:
		return blocker(TopicGenerator, "%v", err)
	case !stores.ServesGenerator(c.options.Class, generator.Class):
		return otherClass(generator.Class)
	}
	if err := generator.CheckLogin(ctx, withheld{c.probes.CallersCredentials(namespace)}); err != nil {
		return c.explain(object, TopicGenerator, err, err.Error())
	}
	return problem{}
}

func otherClass(class string) problem {
	return warning(TopicClass, "names the controller class %q, so Inlay would leave it and its ExternalSecrets alone", class).
		withFlag("--controller-class=" + class)
}

// explain sorts the reasons for which a provider does not open.
func (c *checker) explain(object manifests.Object, topic Topic, err error, message string) problem {
	for refusal, flag := range c.options.Allowances {
		if errors.Is(err, refusal) {
			return blocker(topic, "%s", message).withFlag(flag)
		}
	}
	_, unreachable := errors.AsType[outOfReach](err)
	switch {
	case errors.Is(err, stores.ErrUnsupported):
		return blocker(TopicProvider, "%s", message)
	case errors.Is(err, errOwnIdentity):
		return warning(TopicIdentity, "logs in as the controller itself, so Inlay's pod needs the identity that External Secrets Operator's has")
	case unreachable && c.input.cluster == nil:
		c.report.skip(object, "credentials that are not readable in the files")
		return problem{}
	case unreachable:
		c.report.skip(object, "%s", message)
		return problem{}
	case c.input.hasVariable(object, inSpec):
		c.report.skip(object, unknownValues)
		return problem{}
	}
	return blocker(topic, "%s", message)
}

// checkSource reports whether an ExternalSecret or PushSecret can go on using a store or generator.
func (c *checker) checkSource(ctx context.Context, owner manifests.Object, namespace, apiVersion string, ref v1.ObjectReference) verdict {
	object, err := c.input.find(ctx, apiVersion, ref)
	if err != nil {
		c.report.skip(owner, "%v", err)
		return verdict{}
	}
	outcome := c.judge(ctx, object, namespace)
	if outcome.blocked {
		c.report.add(owner, problem{Blocker, TopicDependency, fmt.Sprintf("uses %s, which would stop working", ref), outcome.flag})
	}
	return outcome
}
