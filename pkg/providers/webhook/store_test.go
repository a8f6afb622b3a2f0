package webhook

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	secrets := texts{}
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch secret, exists := secrets[r.URL.Path]; {
		case r.Header.Get("Authorization") != "Bearer "+token || r.FormValue("token") != token:
			w.WriteHeader(http.StatusUnauthorized)
		case !exists:
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, `{"data": `+secret+`}`)
		}
	})
	providertest.Contract{
		Provider: onLoopback,
		Put:      func(_ *testing.T, entry providertest.Entry) { secrets["/"+entry.Name] = entry.JSON() },
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			return storeConfig(v1.WebhookProvider{
				URL:     faults.Serve(service) + "/{{ .remoteRef.key }}?token={{ .auth.token }}",
				Headers: texts{"Authorization": "Bearer {{ .auth.token }}"},
				Result:  &v1.WebhookResult{JSONPath: "$.data{{ if .remoteRef.property }}.{{ .remoteRef.property }}{{ end }}"},
			}, nil)
		},
		Lacks: providertest.Lacks{Find: true},
	}.Run(t)
}

const document = `{"text": "a", "n": 2.6, "yes": true, "none": null, "list": ["x", "y"], "empty": [], "object": {"b": 1.5, "a": "z"},
	"ids": [{"id": 1234567890123456789, "count": 1.0e3}],
	"wrapped": "{\"k\": \"v\"}", "fields": [{"name": "pin", "value": "1"}, {"name": "it's \"a\", \\b", "value": "2"}]}`

func TestResult(t *testing.T) {
	const byProperty = "$.{{ .remoteRef.property }}"
	for _, c := range []struct{ reason, path, property, want, failure string }{
		{reason: "no path gives the body", want: document},
		{reason: "a string is unquoted", path: "$.text\n", want: "a"},
		{reason: "a number keeps its fraction", path: "$.n", want: "2.6"},
		{reason: "a whole number has no point or exponent", path: "$.ids[0].count", want: "1000"},
		{reason: "a long number keeps its digits, and can be compared", path: "$.ids[?@.id>1].id", want: "1234567890123456789"},
		{reason: "also inside an object", path: "$.ids", want: `{"count":1000,"id":1234567890123456789}`},
		{reason: "a boolean is spelled", path: "$.yes", want: "true"},
		{reason: "null is empty", path: "$.none"},
		{reason: "a list gives its first item", path: "$.list", want: "x"},
		{reason: "an object is compact and sorted", path: "$.object", want: `{"a":"z","b":1.5}`},
		{reason: "the first member is the first by name", path: "$.object.*", want: "z"},
		{reason: "a property may be a path", path: byProperty, property: "list[1]", want: "y"},
		{reason: "a filter takes a property", path: `$.fields[?@.name=="{{ .remoteRef.property }}"].value`, property: "pin", want: "1"},
		{reason: "it stays text in double quotes", path: `$.fields[?(@.name == "{{ .remoteRef.property }}")].value`, property: `it's "a", \b`, want: "2"},
		{reason: "it stays text in single quotes", path: `$.fields[?@.name=='{{ .remoteRef.property }}'].value`, property: `it's "a", \b`, want: "2"},
		{reason: "it cannot widen a filter", path: `$.fields[?@.name=="{{ .remoteRef.property }}"].value`, property: `x" || @.name!="x`, failure: "matches nothing"},
		{reason: "an empty list has no first item", path: "$.empty", failure: "empty list"},
		{reason: "unions multiply", path: byProperty, property: "list" + strings.Repeat("[0,0]", 40), failure: "the limit is"},
		{reason: "descents multiply", path: byProperty, property: ".*..*..*", failure: "the limit is"},
		{reason: "a bad path is not quoted", path: "$.[{{ .auth.token }}", failure: "valid JSONPath"},
	} {
		client, _ := openOn(t, answering(document), v1.WebhookProvider{Result: &v1.WebhookResult{JSONPath: c.path}})
		value, err := client.Get(t.Context(), providers.Ref{Key: "k", Property: c.property})
		if c.failure != "" {
			require.ErrorContains(t, err, c.failure, c.reason)
			require.NotErrorIs(t, err, providers.ErrNotFound, c.reason)
			assert.NotContains(t, err.Error(), token, c.reason)
			continue
		}
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, string(value), c.reason)
	}
}

func TestExtract(t *testing.T) {
	for _, c := range []struct {
		reason, body, path string
		want               texts
	}{
		{"the body is an object", `{"a": "b", "n": 1.50}`, "", texts{"a": "b", "n": "1.5"}},
		{"members are compact and sorted", `{"o": {"z": "<", "a": [1.0, 2]}, "id": 1234567890123456789}`, "", texts{"o": `{"a":[1,2],"z":"\u003c"}`, "id": "1234567890123456789"}},
		{"the body is a string that holds one", `"{\"a\": \"b\"}"`, "", texts{"a": "b"}},
		{"the path leads to an object", document, "$.object", texts{"a": "z", "b": "1.5"}},
		{"the path leads to a string that holds one", document, "$.wrapped", texts{"k": "v"}},
		{"null is no object", document, "$.none", nil},
		{"an empty answer is no object", "", "", nil},
	} {
		client, _ := openOn(t, answering(c.body), v1.WebhookProvider{Result: &v1.WebhookResult{JSONPath: c.path}})
		values, err := client.Extract(t.Context(), providers.Ref{Key: "k"})
		if c.want == nil {
			require.ErrorContains(t, err, "not a JSON object", c.reason)
			continue
		}
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, providertest.Strings(values), c.reason)
	}
}

func TestPropertiesShareOneRequest(t *testing.T) {
	client, faults := openOn(t, answering(document), v1.WebhookProvider{Result: &v1.WebhookResult{JSONPath: "$.{{ .remoteRef.property }}"}})
	ctx := providers.WithDue(t.Context(), time.Now())
	for _, ref := range []providers.Ref{{Key: "a", Property: "text"}, {Key: "a", Property: "n"}, {Key: "b", Property: "n"}} {
		_, err := client.Get(ctx, ref)
		require.NoError(t, err)
	}
	assert.Len(t, faults.Requests(), 2, "one for each key")
}

func TestRetryAfterHoldsTheStoreBack(t *testing.T) {
	client, faults := openOn(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}, v1.WebhookProvider{URL: "/?{{ .auth.token }}"})
	for range 2 {
		_, err := client.Get(t.Context(), providers.Ref{Key: "k"})
		require.ErrorContains(t, err, "Retry-After")
		assert.NotContains(t, err.Error(), token)
	}
	assert.Len(t, faults.Requests(), 1)
}

func TestFailuresRepeatNothing(t *testing.T) {
	for failure, service := range map[string]http.HandlerFunc{
		"304 Not Modified":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) },
		"400 Bad Request":   func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusBadRequest) },
		"no answer in time": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"limit of 16 MiB":   answering(strings.Repeat("x", storehttp.MaxResponseSize+1)),
		"more than 5 times": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) },
		"without a valid HTTP answer": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/%zz"+r.RequestURI)
			w.WriteHeader(http.StatusFound)
		},
	} {
		settings := v1.WebhookProvider{URL: "/?{{ .auth.token }}"}
		if failure == "no answer in time" {
			settings.Timeout = "20ms"
		}
		client, _ := openOn(t, service, settings)
		_, err := client.Get(t.Context(), providers.Ref{Key: "k"})
		require.ErrorContains(t, err, failure)
		require.NotErrorIs(t, err, providers.ErrNotFound)
		assert.NotContains(t, err.Error(), token)
		assert.NotContains(t, err.Error(), "127.0.0.1")
	}
}
