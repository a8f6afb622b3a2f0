package kubernetes

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	s := newSetup(t)
	providertest.Contract{
		Provider: Provider,
		Put: func(_ *testing.T, entry providertest.Entry) {
			s.put(metav1.ObjectMeta{Name: entry.Name, Labels: entry.Tags}, entry.Fields)
		},
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			s.behind(faults)
			return s.config()
		},
		PageSize: pageSize,
		Lacks:    providertest.Lacks{NotFoundOnGet: true},
	}.Run(t)
}

func TestValues(t *testing.T) {
	s := newSetup(t)
	const document = `{"db": {"port": 5432, "host": "a<b"}, "price": 1.50, "name": "x"}`
	s.put(metav1.ObjectMeta{Name: "app", Labels: map[string]string{"tier": "web", "example.com/team": "a"}, Annotations: map[string]string{"note": `{"by": "ci"}`}},
		map[string]string{"config": document, "config.name": "literal", "app.json": document, "binary": "<&>"})
	s.put(metav1.ObjectMeta{Name: "plain"}, map[string]string{"b": "<&>", "a": "1"})
	client := s.open()

	for _, test := range []struct {
		reason string
		ref    providers.Ref
		want   string
	}{
		{"a whole Secret is compact JSON without escapes for HTML", providers.Ref{Key: "plain"}, `{"a":"1","b":"<&>"}`},
		{"a version means nothing", providers.Ref{Key: "plain", Property: "a", Version: "7"}, "1"},
		{"a key wins over a path", providers.Ref{Key: "app", Property: "config.name"}, "literal"},
		{"a path reaches into a key", providers.Ref{Key: "app", Property: "config.db.port"}, "5432"},
		{"also into one with a dot", providers.Ref{Key: "app", Property: "app.json.db.host"}, "a<b"},
		{"absent metadata is null", providers.Ref{Key: "plain", Metadata: true}, `{"annotations":null,"labels":null}`},
		{"all labels", providers.Ref{Key: "app", Metadata: true, Property: "labels"}, `{"example.com/team":"a","tier":"web"}`},
		{"one label", providers.Ref{Key: "app", Metadata: true, Property: "labels.example.com/team"}, "a"},
		{"a path into an annotation", providers.Ref{Key: "app", Metadata: true, Property: "annotations.note.by"}, "ci"},
	} {
		value, err := client.Get(t.Context(), test.ref)
		require.NoError(t, err, test.reason)
		assert.Equal(t, test.want, string(value), test.reason)
	}

	members, err := client.Extract(t.Context(), providers.Ref{Key: "app", Property: "config"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"db": `{"host":"a<b","port":5432}`, "price": "1.5", "name": `"x"`}, providertest.Strings(members))
	members, err = client.Extract(t.Context(), providers.Ref{Key: "app", Property: "labels", Metadata: true})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"tier": `"web"`, "example.com/team": `"a"`}, providertest.Strings(members))

	for ref, want := range map[providers.Ref]string{
		{Key: "app", Property: "binary"}: "the property is not a JSON object",
		{Key: "app", Property: "absent"}: `no property "absent"`,
		{Key: "../../default/secrets/x"}: "may not contain '/'",
		{Key: ""}:                        "may not be empty",
	} {
		_, err = client.Extract(t.Context(), ref)
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, providers.ErrNotFound)
	}
}

func TestNoNumberIsRounded(t *testing.T) {
	const document = `{"id":1234567890123456789,"rate":0.12345678901234567891}`
	extracted, err := members([]byte(`{"all": ` + document + `}`))
	require.NoError(t, err)
	assert.Equal(t, document, string(extracted["all"]))
	rate, err := property(map[string]string{"config": document}, "config.rate")
	require.NoError(t, err)
	assert.Equal(t, "0.12345678901234567891", string(rate))
}

func TestBinaryKeysArriveWholeOrNotAtAll(t *testing.T) {
	s := newSetup(t)
	archive := []byte{0x30, 0x82, 0xff, 0x00}
	require.NoError(t, cluster.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.RemoteNamespace, Name: "keystore"}, Data: map[string][]byte{"store.p12": archive},
	}))
	client := s.open()
	value, err := client.Get(t.Context(), providers.Ref{Key: "keystore", Property: "store.p12"})
	require.NoError(t, err)
	assert.Equal(t, archive, value)

	const refusal = `the key "store.p12" of the Secret keystore is not UTF-8`
	_, err = client.Get(t.Context(), providers.Ref{Key: "keystore"})
	require.ErrorContains(t, err, refusal)
	_, err = client.Find(t.Context(), providers.Query{Name: regexp.MustCompile("keystore")})
	require.ErrorContains(t, err, refusal)
}

func TestPropertiesShareARequestAndAToken(t *testing.T) {
	s := newSetup(t)
	faults := s.behind(providertest.NewFaults(t))
	client := s.open()
	assert.Empty(t, faults.Requests(), "opening sends nothing")
	for sync := 1; sync <= 2; sync++ {
		ctx := providers.WithDue(t.Context(), time.Now())
		for _, ref := range []providers.Ref{greeting, {Key: greeting.Key}, {Key: greeting.Key, Metadata: true}} {
			_, err := client.Get(ctx, ref)
			require.NoError(t, err)
		}
		assert.Len(t, faults.Requests(), sync)
	}
	assert.Equal(t, 1, s.issued)
}

func TestFind(t *testing.T) {
	s := newSetup(t)
	s.put(metav1.ObjectMeta{Name: "tagged", Labels: map[string]string{"share": "yes"}}, map[string]string{"a": "1"})
	client := s.open()
	found, err := client.Find(t.Context(), providers.Query{Tags: map[string]string{"share": "yes"}, Name: regexp.MustCompile("greeting")})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"tagged": `{"a":"1"}`}, providertest.Strings(found), "tags win")

	_, err = client.Find(t.Context(), providers.Query{Tags: map[string]string{"share": "yes,other!=x"}})
	require.ErrorContains(t, err, "tags: ", "a value is not a selector")
	_, err = client.Find(t.Context(), providers.Query{Path: "greeting"})
	require.ErrorContains(t, err, "needs name or tags")
}

func TestFindInANamespaceThatGoesIsNotFound(t *testing.T) {
	s := newSetup(t)
	require.NoError(t, cluster.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: s.RemoteNamespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.RemoteNamespace, Name: "reader"}},
	}))
	all := providers.Query{Name: regexp.MustCompile(".*")}
	s.Auth = &v1.KubernetesAuth{Token: &v1.KubernetesTokenAuth{BearerToken: s.secret(s.token("reader"))}}
	s.RemoteNamespace = cluster.Namespace(t)
	client := s.open()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		found, err := client.Find(t.Context(), all)
		require.NoError(c, err, "an empty namespace is no match")
		assert.Empty(c, found)
	}, testenv.Patience, testenv.Poll)

	require.NoError(t, cluster.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.RemoteNamespace}}))
	_, err := client.Find(t.Context(), all)
	require.ErrorIs(t, err, providers.ErrNotFound, "terminating")
	s.RemoteNamespace = "never-made"
	_, err = s.open().Find(t.Context(), all)
	require.ErrorIs(t, err, providers.ErrNotFound)
}

func TestFindPassesLargeSecrets(t *testing.T) {
	s := newSetup(t)
	for i := range 14 {
		s.put(metav1.ObjectMeta{Name: fmt.Sprint("a-release-", i)}, map[string]string{"chart": strings.Repeat("x", 1<<20-100)})
	}
	found, err := s.open().Find(t.Context(), providers.Query{Name: regexp.MustCompile("greeting")})
	require.NoError(t, err)
	assert.Equal(t, []string{"greeting"}, slices.Collect(maps.Keys(found)))
}

func TestAnotherServerDeletesNothing(t *testing.T) {
	s := newSetup(t)
	s.Server.URL += "/api/wrong"
	assert.Contains(t, s.failure(), "(40")

	for _, test := range []struct {
		reason     string
		status     int
		body, want string
	}{
		{"a proxy's 404", http.StatusNotFound, providertest.Planted, "the server answered 404 Not Found"},
		{"a 404 about no Secret", http.StatusNotFound, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404, "message": "no route"}`, "no route (404 Not Found)"},
		{"an empty object is not an empty Secret", http.StatusOK, "{}", errUnreadable.Error()},
		{"an echo of the token", http.StatusForbidden, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403, "message": "$LOGIN"}`, "Bearer *** (403 Forbidden)"},
		{"an answer past the limit", http.StatusOK, strings.Repeat(" ", storehttp.MaxResponseSize+1), storehttp.ErrResponseSize.Error()},
	} {
		s.answering(test.status, test.body)
		assert.Equal(t, test.want, s.failure(), test.reason)
		_, err := s.open().Find(t.Context(), providers.Query{Name: regexp.MustCompile(".")})
		require.EqualError(t, err, test.want, test.reason)
	}
}

func TestRetries(t *testing.T) {
	s := newSetup(t)
	s.retry.MaxRetries = new(int32(4))
	faults := s.behind(providertest.NewFaults(t))
	faults.Set(providertest.Throttled)
	s.failure()
	assert.Len(t, faults.Requests(), 5)

	faults = s.behind(providertest.NewFaults(t))
	faults.Answers = map[providertest.Fault]http.HandlerFunc{providertest.Throttled: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}}
	faults.Set(providertest.Throttled)
	assert.Contains(t, s.failure(), "(Retry-After)")
	assert.Len(t, faults.Requests(), 1)
}
