package providers_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func get(client *http.Client, url string) ([]byte, error) {
	response, err := client.Get(url)
	if err != nil {
		return nil, storehttp.Cause(err)
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	faults := providertest.NewFaults(t)
	routes := http.NewServeMux()
	address := faults.Serve(routes)
	routes.HandleFunc("/here", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "arrived") })
	routes.Handle("/moved", http.RedirectHandler("/here", http.StatusFound))
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	routes.Handle("/scheme", http.RedirectHandler(strings.Replace(address, "http", "https", 1), http.StatusFound))
	client := providers.HTTPClient(nil)

	body, err := get(client, address+"/moved")
	require.NoError(t, err)
	assert.Equal(t, "arrived", string(body))
	_, err = get(client, address+"/loop")
	require.ErrorContains(t, err, "more than 5 times")
	_, err = get(client, address+"/scheme")
	require.ErrorContains(t, err, "another host")
	faults.Set(providertest.Redirected)
	_, err = get(client, address+"/here")
	require.ErrorContains(t, err, "another host")
}

func TestAnAnswerHasALimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		_, _ = w.Write(make([]byte, size))
	}))
	defer server.Close()
	client := providers.HTTPClient(nil)

	body, err := get(client, server.URL+"?"+strconv.Itoa(storehttp.MaxResponseSize))
	require.NoError(t, err)
	assert.Len(t, body, storehttp.MaxResponseSize)
	_, err = get(client, server.URL+"?"+strconv.Itoa(storehttp.MaxResponseSize+1))
	require.EqualError(t, err, "the answer is larger than the limit of 16 MiB")
}

func TestTLSConfig(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	credentials := providertest.Credentials{Objects: []providers.Object{providertest.Secret("ca", map[string]string{"good": ca, "bad": "hunter2"})}}
	key := func(key string) *v1.CAProvider { return &v1.CAProvider{Type: v1.SecretKind, Name: "ca", Key: key} }

	for _, test := range []struct {
		reason, bundle string
		provider       *v1.CAProvider
		failure        string
	}{
		{reason: "a bundle is trusted", bundle: ca},
		{reason: "as saved on Windows", bundle: "\ufeff" + strings.ReplaceAll(ca, "\n", "\r\n")},
		{reason: "with a comment and no last line break", bundle: "# Our CA\n" + strings.TrimSpace(ca)},
		{reason: "an object is trusted", provider: key("good")},
		{reason: "the bundle wins", bundle: ca, provider: key("bad")},
		{reason: "the system does not know this CA", failure: "certificate signed by unknown authority"},
		{reason: "a bad bundle has no fallback", bundle: "text", provider: key("good"), failure: "caBundle: holds no PEM certificate"},
		{reason: "a bad object", provider: key("bad"), failure: "caProvider: holds no PEM certificate"},
		{reason: "a missing key", provider: key("absent"), failure: `caProvider: Secret team/ca has no key "absent"`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			config, err := providers.TLSConfig(t.Context(), credentials, []byte(test.bundle), test.provider)
			if err == nil {
				_, err = get(providers.HTTPClient(config), server.URL)
			}
			if test.failure == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.failure)
			}
		})
	}
}

func TestOnlyASecretStoresAddressIsATenants(t *testing.T) {
	for namespace, want := range map[string]bool{"team": true, "": false} {
		config := providers.Config{Store: v1.ObjectReference{Namespace: namespace}, Spec: &v1.SecretStoreSpec{}, Namespace: "team"}
		assert.Equal(t, want, config.HTTPOptions().Namespaced)
	}
}
