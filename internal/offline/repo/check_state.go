package repo

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/staterules"
)

const (
	stateCheck = "state"
	// inlayNamespace stands for the controller's own, which a repository does not tell.
	inlayNamespace = "inlay"
)

// CheckState judges what was built by the StateReconcilers among it. It calls no webhook.
func CheckState(ctx context.Context, r *Repository) (findings []Finding) {
	objects, unscoped := Objects(r.Units), r.snapshot.unscopedKinds()
	for _, definition := range objects {
		// The build reports a selector with a null.
		if !definition.is(datapiov1.GroupVersion.Group, datapiov1.StateReconcilerKind) || definition.checkSelectors() != nil {
			continue
		}
		rule, faults := compileRule(definition)
		findings = append(findings, faults...)
		for _, object := range objects {
			if rule == nil || ctx.Err() != nil {
				break
			}
			if object.key.Cluster == definition.key.Cluster && object.is(rule.Kind.Group, rule.Kind.Kind) && !isFragment(object) {
				findings = append(findings, judge(rule, definition, object, isNamespaced(object, unscoped))...)
			}
		}
	}
	return findings
}

func compileRule(definition *Object) (*staterules.Rule, []Finding) {
	spec, _ := definition.Real.Object["spec"].(map[string]any)
	rule, err := staterules.Compile(definition.Real.Object)
	if err == nil {
		// The scope of any other kind shows only on its objects.
		namespaced, _ := openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: rule.Kind.GroupVersion().String(), Kind: rule.Kind.Kind})
		_, err = rule.Scope(namespaced, inlayNamespace)
	}
	switch {
	case placeholder.In([]any{spec["observe"], spec["match"]}) || err != nil && placeholder.In(spec):
		return nil, []Finding{definition.Finding(Warning, stateCheck, "spec: nothing is judged by this rule, since it holds a value that is out of reach")}
	case err != nil:
		return nil, []Finding{definition.Finding(Error, stateCheck, quoteRule(definition, err.Error()))}
	}
	return rule, nil
}

func judge(rule *staterules.Rule, definition, object *Object, namespaced bool) []Finding {
	scope, err := rule.Scope(namespaced, inlayNamespace)
	if err != nil {
		return []Finding{definition.Finding(Error, stateCheck, quoteRule(definition, err.Error()))}
	}
	stored := asStored(object, namespaced)
	if !scope.Includes(stored) || selectsByPlaceholder(rule.Selector, stored) {
		return nil
	}
	partly := withUnknowns(stored.Object)
	verdict := rule.Judge(stored.Object)
	about := fmt.Sprintf("the StateReconciler %s (%s)", definition.ID().Name, quoteRule(definition, verdict.Reason))
	switch {
	case verdict.Outcome == staterules.Undecided && !partly:
		return []Finding{object.Finding(Warning, stateCheck, "it cannot be judged by "+about)}
	case verdict.Outcome != staterules.Offends:
		return nil
	case stored.GroupVersionKind() != rule.Kind:
		return []Finding{object.Finding(Warning, stateCheck, "unless conversion to the rule's API version fixes it, it offends "+about)}
	case rule.DryRun:
		return []Finding{object.Finding(Warning, stateCheck, "it offends "+about+", which is a dry run")}
	}
	return []Finding{object.Finding(Error, stateCheck, "it offends "+about+consequence(rule.Action))}
}

func consequence(action staterules.Action) string {
	switch {
	case action.Delete:
		return ", which would delete it"
	case action.Patch != nil:
		return ", which would patch it"
	case action.Webhook != nil:
		return ", which would ask its webhook"
	}
	return ""
}

// quoteRule keeps only the path that a message starts with, if a secret was substituted into the rule.
func quoteRule(definition *Object, message string) string {
	if reflect.DeepEqual(definition.Real.Object["spec"], definition.Shown.Object["spec"]) {
		return message
	}
	path, _, _ := strings.Cut(message, ": ")
	return path + ": " + mask.Text
}

// isFragment reports whether an object is only what an ExternalSecret merges into another.
func isFragment(object *Object) bool {
	if object.ExternalSecret == nil {
		return false
	}
	es, _ := externalSpec(object.ExternalSecret)
	return es.Spec.Target.Creation().Merges()
}

func isNamespaced(object *Object, unscoped map[ID]bool) bool {
	if namespaced, builtIn := openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: object.Real.GetAPIVersion(), Kind: object.key.Kind}); builtIn {
		return namespaced
	}
	return object.Real.GetNamespace() != "" && !unscoped[ID{Group: object.key.Group, Kind: object.key.Kind}] && !slices.Contains(clusterScoped, object.key.Kind)
}

func selectsByPlaceholder(selector labels.Selector, object *unstructured.Unstructured) bool {
	requirements, _ := selector.Requirements()
	return slices.ContainsFunc(requirements, func(requirement labels.Requirement) bool {
		return len(requirement.Values()) > 0 && placeholder.In(object.GetLabels()[requirement.Key()])
	})
}
