package kustomization

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/remote/workloadidentity"
)

const (
	tokenLifetime = time.Hour
	// tokenReuse leaves a token from the cache enough time for a reconcile.
	tokenReuse = tokenLifetime / 2
)

var errNoWorkloadIdentity = errors.New("serviceAccountName needs --feature-gates=ObjectLevelWorkloadIdentity=true")

// tokens issues ServiceAccount tokens for remote clusters and clouds.
type tokens struct {
	cluster *kube.Cluster
	// cache is nil if it is turned off.
	cache *cache.LRUExpireCache
	reuse time.Duration
}

func newTokens(cluster *kube.Cluster, size int, reuse time.Duration) *tokens {
	t := &tokens{cluster: cluster, reuse: min(reuse, tokenReuse)}
	if size > 0 {
		t.cache = cache.NewLRUExpireCache(size)
	}
	return t
}

// account issues its tokens for these audiences or, if there are none, for the one that is asked for.
func (t *tokens) account(ref v1.ObjectReference, audiences []string) *workloadidentity.Account {
	return &workloadidentity.Account{
		Name: ref.String(),
		Annotations: func(ctx context.Context) (map[string]string, error) {
			object, err := t.cluster.Object(ctx, ref)
			return object.Annotations, err
		},
		Token: func(ctx context.Context, audience string) (string, error) {
			if len(audiences) == 0 {
				return t.issue(ctx, ref, []string{audience})
			}
			return t.issue(ctx, ref, audiences)
		},
	}
}

func (t *tokens) issue(ctx context.Context, account v1.ObjectReference, audiences []string) (string, error) {
	if t.cache == nil {
		return t.cluster.Token(ctx, account, tokenLifetime, audiences)
	}
	// A token ends with its ServiceAccount, even if another takes the name.
	current, err := t.cluster.Core.ServiceAccounts(account.Namespace).Get(ctx, account.Name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	key := fmt.Sprintf("%s %q", current.UID, audiences)
	if token, found := t.cache.Get(key); found {
		return token.(string), nil
	}
	token, err := t.cluster.Token(ctx, account, tokenLifetime, audiences)
	if err == nil {
		t.cache.Add(key, token, t.reuse)
	}
	return token, err
}

// ownAccount asks the API server who the controller is.
func (t *tokens) ownAccount(ctx context.Context) (v1.ObjectReference, error) {
	reviews, err := authenticationclient.NewForConfigAndClient(t.cluster.GetConfig(), t.cluster.GetHTTPClient())
	if err != nil {
		return v1.ObjectReference{}, err
	}
	review, err := reviews.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return v1.ObjectReference{}, err
	}
	account, isAccount := strings.CutPrefix(review.Status.UserInfo.Username, "system:serviceaccount:")
	if !isAccount {
		return v1.ObjectReference{}, errors.New("serviceAccountName is needed, since the controller does not run as a ServiceAccount")
	}
	namespace, name, _ := strings.Cut(account, ":")
	return v1.ObjectReference{Kind: v1.ServiceAccountKind, Namespace: namespace, Name: name}, nil
}
