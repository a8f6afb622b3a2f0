package kustomization

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	celgo "github.com/google/cel-go/cel"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func dependenciesOf(object *kustomizev1.Kustomization) []v1.ObjectReference {
	var dependencies []v1.ObjectReference
	for _, dependency := range object.Spec.DependsOn {
		namespace := cmp.Or(dependency.Namespace, object.Namespace)
		dependencies = append(dependencies, v1.ObjectReference{Kind: kustomizev1.KustomizationKind, Namespace: namespace, Name: dependency.Name})
	}
	return dependencies
}

func (p *pass) checkDependencies(ctx context.Context) error {
	dependencies := dependenciesOf(p.object)
	p.awaited.Set(p.key, dependencies...)
	var waiting error
	for i, dependency := range dependencies {
		expression, err := readyExpression(p.object.Spec.DependsOn[i].ReadyExpr)
		if err != nil {
			return stalled(meta.InvalidCELExpressionReason, "spec.dependsOn[%d].readyExpr: %w", i, err)
		}
		if waiting != nil {
			continue
		}
		if err := p.checkDependency(ctx, keyOf(dependency), expression); err != nil {
			waiting = fmt.Errorf("spec.dependsOn[%d]: dependency '%s' %w", i, keyOf(dependency), err)
		}
	}
	// Expressions can make a cycle that works, such as two Kustomizations that compare their labels.
	if members := p.cycle(ctx, waiting != nil || p.options.Gates.AdditiveCELDependencyCheck); members != nil {
		waiting = fmt.Errorf("spec.dependsOn: dependency cycle: %s", strings.Join(members, " -> "))
	}
	if waiting != nil {
		return failure{waiting, meta.DependencyNotReadyReason, byDependency}
	}
	p.awaited.Set(p.key)
	return nil
}

func readyExpression(text string) (*cel.Expression, error) {
	if text == "" {
		return nil, nil
	}
	return cel.NewExpression(text, cel.WithCompile(), cel.WithOutputType(celgo.BoolType), cel.WithStructVariables("self", "dep"))
}

func (p *pass) checkDependency(ctx context.Context, key types.NamespacedName, expression *cel.Expression) error {
	var dependency kustomizev1.Kustomization
	if err := p.cluster.GetAPIReader().Get(ctx, key, &dependency); apierrors.IsNotFound(err) {
		return errors.New("not found")
	} else if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if expression != nil {
		ready, err := evaluate(ctx, expression, p.object, &dependency)
		switch {
		case err != nil:
			return fmt.Errorf("is not ready: %w", err)
		case !ready:
			return errors.New("is not ready according to readyExpr")
		case !p.options.Gates.AdditiveCELDependencyCheck:
			return nil
		}
	}

	status := &dependency.Status
	if status.ObservedGeneration != dependency.Generation || !apimeta.IsStatusConditionTrue(status.Conditions, meta.ReadyCondition) {
		return errors.New("is not ready")
	}
	// A commit that changes both must reach the dependency first.
	if sourceOf(&dependency) == sourceOf(p.object) && status.LastAppliedRevision != p.artifact.Revision {
		return fmt.Errorf("has not applied revision %s yet", p.artifact.Revision)
	}
	return nil
}

// evaluate shows an expression the objects as Flux does, after a trip through their Go types: the interval 1h is then "1h0m0s".
func evaluate(ctx context.Context, expression *cel.Expression, self, dependency *kustomizev1.Kustomization) (bool, error) {
	variables := map[string]any{}
	for name, object := range map[string]*kustomizev1.Kustomization{"self": self, "dep": dependency} {
		object.SetGroupVersionKind(kustomizationKind)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return false, err
		}
		variables[name] = fields
	}
	return expression.EvaluateBoolean(ctx, variables)
}

// cycle gives a way from the Kustomization through its dependencies back to itself, if there is one.
func (p *pass) cycle(ctx context.Context, throughExpressions bool) []string {
	visited := map[types.NamespacedName]bool{}
	var search func(*kustomizev1.Kustomization) []string
	search = func(from *kustomizev1.Kustomization) []string {
		for i, dependency := range dependenciesOf(from) {
			key := keyOf(dependency)
			if visited[key] || (from.Spec.DependsOn[i].ReadyExpr != "" && !throughExpressions) {
				continue
			}
			visited[key] = true
			var rest []string
			if next := (&kustomizev1.Kustomization{}); key == p.key {
				rest = []string{key.String()}
			} else if p.cluster.GetCache().Get(ctx, key, next, client.UnsafeDisableDeepCopy) == nil {
				rest = search(next)
			}
			if rest != nil {
				return slices.Insert(rest, 0, client.ObjectKeyFromObject(from).String())
			}
		}
		return nil
	}
	return search(p.object)
}
