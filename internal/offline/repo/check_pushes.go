package repo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
)

// checkPushes finds the PushSecrets that the controller would refuse.
func (v *inventory) checkPushes(ctx context.Context) (findings []Finding) {
	claims := map[string]push.Claims{}
	for _, object := range v.all {
		if !object.is(v1.GroupVersion.Group, pushv1.PushSecretKind) && !object.is(v1.GroupVersion.Group, pushv1.ClusterPushSecretKind) {
			continue
		}
		severity := Error
		if len(object.remark.Unset) > 0 {
			// The fault may only follow from the variable, which has its own finding.
			severity = Warning
		}
		if claims[object.key.Cluster] == nil {
			claims[object.key.Cluster] = push.Claims{}
		}
		for _, message := range v.pushFaults(ctx, object, claims[object.key.Cluster]) {
			if object.key.Kind == pushv1.ClusterPushSecretKind && strings.HasPrefix(message, "spec") {
				message = "spec.pushSecretSpec" + strings.TrimPrefix(message, "spec")
			}
			findings = append(findings, object.Finding(severity, TemplateCheck, message))
		}
	}
	return findings
}

func (v *inventory) pushFaults(ctx context.Context, object *Object, claims push.Claims) []string {
	renderer := v.renderer(ctx, object.key.Cluster, false)
	all, err := renderer.Files().PushSecrets(ctx, renderer.input(object))
	if err != nil || object.Real.Object["sops"] != nil || object.Owner == v.root && specHas(object, func(text string) bool { return strings.Contains(text, "${") }) {
		// Other checks report what the API server would refuse. What applies the root may have its variables.
		return nil
	}
	var result rendering
	for _, ps := range all {
		secrets, err := v.pushSources(ctx, object, ps)
		if err == nil {
			err = renderer.CheckPush(ctx, ps, secrets, claims)
		}
		if es := pipeline.AsExternalSecret(ps); err != nil {
			result.fail(err, slices.Concat(v.withTemplates(object, es), v.secretStores), v.awaitsOther(object, es, err))
		}
	}
	return result.faults
}

// pushSources gives the repository's Secrets that a PushSecret selects.
// Most others are made by operators, so a missing one is a fault only if its name is a slip of another's and nothing else has it.
func (v *inventory) pushSources(ctx context.Context, pusher *Object, ps *pushv1.PushSecret) (sources []render.PushSource, _ error) {
	named := ps.Spec.Selector.Secret
	if named == nil {
		return nil, nil
	}
	// Admitting the PushSecret reports a selector that is invalid.
	selector, _ := pipeline.SourceSelector(named)
	wanted := ID{pusher.key.Cluster, "", v1.SecretKind, ps.Namespace, named.Name}
	var near *Object
	for _, secret := range v.inGroup[ID{Cluster: wanted.Cluster}] {
		switch {
		case secret.key.withName(named.Name) != wanted:
		case secret.key == wanted || selector != nil && selector.Matches(labels.Set(secret.Real.GetLabels())):
			sources = append(sources, v.pushSource(ctx, secret))
		case named.Name != "" && isSlip(secret.key.Name, named.Name):
			near = secret
		}
	}
	if near == nil || placeholder.In(named.Name) || v.has(ctx, wanted) || v.mayBeMade(reference{from: pusher, to: wanted}, near) ||
		slices.ContainsFunc(v.all, func(other *Object) bool {
			return other != pusher && other.key.Namespace == ps.Namespace && (other.key.Name == named.Name && other.key.Group != v1.GroupVersion.Group && strings.Contains(other.key.Group, ".") ||
				specHas(other, func(text string) bool { return text == named.Name }))
		}) {
		return sources, nil
	}
	return nil, fmt.Errorf("spec.selector.secret.name: %s is missing; there is %s", wanted.withCluster(""), near.ID().withCluster(""))
}

// pushSource leaves out the keys that are secret themselves.
func (v *inventory) pushSource(ctx context.Context, secret *Object) render.PushSource {
	found := v.content(ctx, secret.key, 0)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(found.twin)), func(key string) bool { return placeholder.In(key) })
	// Something else fills an empty Secret, or a ServiceAccount's.
	isFilled := len(keys) == 0 || secret.text("type") == "kubernetes.io/service-account-token"
	return render.PushSource{Name: secret.twin.GetName(), Keys: keys, More: found.more || len(keys) != len(found.actual) || isFragment(secret) || isFilled}
}
