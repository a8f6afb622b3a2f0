// Package staterules compiles a StateReconciler, and judges objects by it. It does no I/O.
package staterules

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

// Rule is a valid StateReconciler. It is safe for concurrent use.
type Rule struct {
	Kind     schema.GroupVersionKind
	Selector labels.Selector
	Action   Action
	DryRun   bool

	// maxDeletions is nil if the rule leaves the field out.
	maxDeletions *int32
	// namespaces is nil if the rule leaves the field out.
	namespaces []string
	match      pattern
}

// Compile checks a StateReconciler. It takes the manifest untyped, since an unknown field makes the rule invalid.
func Compile(manifest map[string]any) (*Rule, error) {
	text, err := json.Marshal(manifest["spec"])
	if err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	var spec datapiov1.StateReconcilerSpec
	if err := decode("spec", text, &spec); err != nil {
		return nil, err
	}

	rule := &Rule{DryRun: spec.DryRun, maxDeletions: spec.MaxDeletions}
	if spec.MaxDeletions != nil && *spec.MaxDeletions < 0 {
		return nil, errors.New("spec.maxDeletions: must not be negative")
	}
	if err := rule.observe(spec.Observe); err != nil {
		return nil, err
	}
	if rule.match, err = compilePattern("spec.match", spec.Match, 0); err != nil {
		return nil, err
	}
	if rule.Action, err = compileAction(spec.Reconcile); err != nil {
		return nil, err
	}
	return rule, nil
}

// Judge says whether an object complies.
func (r *Rule) Judge(object map[string]any) Verdict { return r.match(object) }

func (r *Rule) observe(observer datapiov1.Observer) error {
	version, err := schema.ParseGroupVersion(observer.APIVersion)
	if err != nil || version.Version == "" || observer.Kind == "" {
		return errors.New("spec.observe: needs a kind, and an apiVersion such as v1 or apps/v1")
	}
	r.Kind, r.Selector = version.WithKind(observer.Kind), labels.Everything()
	if observer.LabelSelector != nil {
		if wanted := observer.LabelSelector.MatchLabels; wanted != nil && len(wanted) == 0 {
			return errors.New("spec.observe.labelSelector: matchLabels is empty, or its label has no value; leave it out to select all")
		}
		if r.Selector, err = metav1.LabelSelectorAsSelector(observer.LabelSelector); err != nil {
			return fmt.Errorf("spec.observe.labelSelector: %w", err)
		}
	}
	if observer.Namespaces != nil {
		r.namespaces, err = parseNamespaces(observer.Namespaces.Raw)
	}
	return err
}

// decode reads the JSON found at path. Keys keep their case, and an unknown one is an error.
func decode[T any](path string, text []byte, into *T) error {
	unknown, err := kjson.UnmarshalStrict(text, into)
	if mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); isMistyped && mistyped.Field != "" {
		if mistyped.Type.Kind() == reflect.Bool {
			return fmt.Errorf("%s.%s: must be true or false; kustomize, and so Flux, makes a string of yes and no", path, mistyped.Field)
		}
		return fmt.Errorf("%s.%s: cannot be this JSON %s", path, mistyped.Field, mistyped.Value)
	}
	if err := errors.Join(append(unknown, err)...); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func countTrue(conditions ...bool) int {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}
