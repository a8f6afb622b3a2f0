package stores

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Class says which stores a controller is responsible for.
type Class struct {
	Name string
	// Required leaves those that name no class to another controller.
	Required bool
}

// Serves reports whether a controller of this class is responsible for a store whose spec.controller is wanted.
func Serves(class Class, wanted string) bool {
	return wanted == class.Name || wanted == "" && !class.Required
}

// ServesGenerator is Serves for a generator. One that names no class goes with the stores of whoever uses it.
func ServesGenerator(class Class, wanted string) bool { return wanted == "" || wanted == class.Name }

// validate refuses a store that reaches out of its namespace, or whose conditions cannot be judged.
func validate(store v1.Store) error {
	own := store.GetNamespace()
	if own == "" {
		_, err := admits(store, "", nil)
		return err
	}
	for _, ref := range references(&store.StoreSpec().Provider) {
		if ref.Namespace != "" && ref.Namespace != own {
			return fmt.Errorf("%s.namespace: a SecretStore can refer only to its own namespace, not to %s", ref.path, ref.Namespace)
		}
	}
	return nil
}

// authorize refuses a namespace that a ClusterSecretStore's conditions leave out.
func authorize(ctx context.Context, objects Objects, store v1.Store, namespace string) error {
	conditions := store.StoreSpec().Conditions
	if store.GetNamespace() != "" || len(conditions) == 0 {
		return nil
	}
	var namespaceLabels map[string]string
	var err error
	if slices.ContainsFunc(conditions, func(c v1.StoreCondition) bool { return c.NamespaceSelector != nil }) {
		if namespaceLabels, err = objects.NamespaceLabels(ctx, namespace); err != nil {
			return err
		}
	}
	admitted, err := admits(store, namespace, namespaceLabels)
	if err == nil && !admitted {
		err = errors.New("spec.conditions: none admits the namespace " + namespace)
	}
	return err
}

// admits reads every condition, so that a faulty one shows whichever namespace asks.
func admits(store v1.Store, namespace string, namespaceLabels labels.Set) (bool, error) {
	admitted := false
	for i, condition := range store.StoreSpec().Conditions {
		selector, err := metav1.LabelSelectorAsSelector(condition.NamespaceSelector)
		if err != nil {
			return false, fmt.Errorf("spec.conditions[%d].namespaceSelector: %w", i, err)
		}
		admitted = admitted || selector.Matches(namespaceLabels) || slices.Contains(condition.Namespaces, namespace)
		for j, expression := range condition.NamespaceRegexes {
			matches, err := regexp.MatchString(expression, namespace)
			if err != nil {
				return false, fmt.Errorf("spec.conditions[%d].namespaceRegexes[%d]: %w", i, j, err)
			}
			admitted = admitted || matches
		}
	}
	return admitted, nil
}
