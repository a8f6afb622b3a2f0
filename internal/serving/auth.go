package serving

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	reviewTimeout                 = 10 * time.Second
	reviewsPerSecond, reviewBurst = 20, 40
	// A caller who was let in is not reviewed again for remembered.
	remembered, mostRemembered = time.Minute, 256
)

// Guard lets in the bearer tokens whose user RBAC allows the request's method on its path, as a nonResourceURL.
// controller-runtime's filter would link much of the API server into every process, and answers a wrong token with 500.
type Guard struct {
	cluster kubernetes.Interface
	allowed *cache.LRUExpireCache
}

// NewGuard needs the right to create TokenReviews and SubjectAccessReviews.
func NewGuard(config *rest.Config, client *http.Client) (*Guard, error) {
	// With the controllers' limiter, callers who have not logged in could use up their rate.
	config = rest.CopyConfig(config)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(reviewsPerSecond, reviewBurst)
	cluster, err := kubernetes.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return &Guard{cluster, cache.NewLRUExpireCache(mostRemembered)}, nil
}

// Protect answers 401, 403 or, if the API server does not say, 503 in place of next.
func (g *Guard) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := g.decide(r)
		if err != nil {
			log.FromContext(r.Context()).Error(err, "a caller could not be reviewed")
			status = http.StatusServiceUnavailable
		}
		if status == http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, http.StatusText(status), status)
	})
}

type access struct {
	token [sha256.Size]byte
	to    authorizationv1.NonResourceAttributes
}

func (g *Guard) decide(r *http.Request) (status int, _ error) {
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return http.StatusUnauthorized, nil
	}
	wanted := access{sha256.Sum256([]byte(words[1])), authorizationv1.NonResourceAttributes{Path: r.URL.Path, Verb: strings.ToLower(r.Method)}}
	if _, found := g.allowed.Get(wanted); found {
		return http.StatusOK, nil
	}

	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	login, err := g.cluster.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: words[1]}}, metav1.CreateOptions{})
	if err != nil || !login.Status.Authenticated {
		return http.StatusUnauthorized, err
	}
	user := login.Status.User
	question := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}, NonResourceAttributes: &wanted.to,
	}
	for key, values := range user.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	right, err := g.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
	if err != nil || !right.Status.Allowed {
		return http.StatusForbidden, err
	}
	g.allowed.Add(wanted, struct{}{}, remembered)
	return http.StatusOK, nil
}
