package kubernetes

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"inlay.dev/inlay/pkg/providers"
)

// Check implements providers.Client. It asks the server whether the store's identity may read any Secret of the namespace.
func (s *store) Check(ctx context.Context) error {
	all := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.namespace, Verb: "get", Resource: secretsResource},
	}}
	if err := s.review(ctx, "selfsubjectaccessreviews", &all); err != nil || all.Status.Allowed {
		return err
	}
	// A role that names its Secrets shows only in the rules.
	some := authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: s.namespace}}
	if err := s.review(ctx, "selfsubjectrulesreviews", &some); err != nil || slices.ContainsFunc(some.Status.ResourceRules, getsSecrets) {
		return err
	}
	if some.Status.Incomplete {
		return fmt.Errorf("%w: the server cannot list the store's rights", providers.ErrCannotCheck)
	}
	return fmt.Errorf("%s.remoteNamespace: the store's identity may not get any Secret in %s", settingsPath, s.namespace)
}

func (s *store) review(ctx context.Context, resource string, review runtime.Object) error {
	body := providers.CompactJSON(review)
	return s.send(ctx, s.client.Post().AbsPath("apis", authorizationv1.SchemeGroupVersion.String(), resource).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body), review)
}

func getsSecrets(rule authorizationv1.ResourceRule) bool {
	covers := func(list []string, wanted string) bool {
		return slices.Contains(list, wanted) || slices.Contains(list, "*")
	}
	return covers(rule.APIGroups, "") && covers(rule.Resources, secretsResource) && covers(rule.Verbs, "get")
}
