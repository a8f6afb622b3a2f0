package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheEndpoint(t *testing.T) {
	const (
		right     = "Bearer right"
		plain     = `{"key": "shop/db"}`
		handshake = `[{"subject": "", "eventType": "Microsoft.EventGrid.SubscriptionValidationEvent", "data": {"validationCode": "512d"}}]`
		events    = `[{"id": "1", "subject": "db", "eventType": "Microsoft.KeyVault.SecretNewVersionCreated", "data": {"ObjectName": "db", "NBF": null}},
			{"subject": "other", "eventType": "Microsoft.KeyVault.SecretNearExpiry", "data": {}}]`
	)
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffright\r\n"), 0o600))
	var stored []Change
	var failure error
	server := NewServer(TokenFile(file), func(_ context.Context, changes []Change) error {
		stored = changes
		return failure
	}, prometheus.NewRegistry())
	post := func(login, gridType, query, body string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/refresh"+query, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", login)
		request.Header.Set("aeg-event-type", gridType)
		stored = nil
		server.Handler.ServeHTTP(answer, request)
		return answer
	}
	for _, test := range []struct {
		login, gridType, query, body string
		code                         int
		want                         []Change
	}{
		{right, "", "", plain, 202, []Change{{Key: "shop/db"}}},
		{right, "", "", `{"key": "a", "store": "shop/vault"}`, 202, []Change{{"a", Stores{Namespace: "shop", Name: "vault"}}}},
		{"BEARER right", "Notification", "?store=ClusterSecretStore/azure", events, 202, []Change{{"db", Stores{Kind: "ClusterSecretStore", Name: "azure"}}}},
		{"", "SubscriptionValidation", "", handshake, 200, nil},
		{"", "SubscriptionValidation", "", events, 400, nil},
		{"Bearer wrong", "SubscriptionValidation", "", handshake, 401, nil},
		{"", "Notification", "", events, 401, nil},
		{"Bearer wrong", "", "", plain, 401, nil},
		{"Basic right", "", "", plain, 401, nil},
		{right, "", "", `{"key": "a", "value": "hunter2"}`, 400, nil},
		{right, "", "", `{"key": "a", "store": "hunter2/b/c"}`, 400, nil},
		{right, "", "", plain + "hunter2", 400, nil},
		{right, "", "", `{}`, 400, nil},
		{right, "", "", plain + strings.Repeat(" ", maxBodySize), 413, nil},
	} {
		answer := post(test.login, test.gridType, test.query, test.body)
		assert.Equal(t, test.code, answer.Code, "%.80s", test.body)
		assert.Equal(t, test.want, stored)
		assert.NotContains(t, answer.Body.String(), "hunter2")
	}
	assert.JSONEq(t, `{"validationResponse": "512d"}`, post(right, "SubscriptionValidation", "", handshake).Body.String())

	require.NoError(t, os.WriteFile(file, []byte("next"), 0o600))
	assert.Equal(t, 401, post(right, "", "", plain).Code)
	failure = errors.New("the API server is down")
	assert.Equal(t, 503, post("Bearer next", "", "", plain).Code)

	require.NoError(t, os.WriteFile(file, []byte("\n"), 0o600))
	assert.Equal(t, 401, post("Bearer ", "", "", plain).Code)
	assert.Error(t, TokenFile(file).Check())
}

func TestTheRecordIsBoundedAndLosesNothing(t *testing.T) {
	var kept record
	kept.serve("slow", 0)
	for range 100 {
		kept.add(map[Change]bool{{Key: "same"}: true})
	}
	assert.Equal(t, []Change{{Key: "same"}}, kept.after(0))
	assert.Empty(t, kept.after(100))

	for i := range 200 {
		kept.add(map[Change]bool{{Key: fmt.Sprintf("%01000d", i)}: true})
	}
	assert.Less(t, len(kept.Entries), 65)
	assert.Equal(t, []Change{{}}, kept.after(100), "a reader that has missed some refreshes everything")
	assert.Len(t, kept.after(290), 10)

	kept.serve("slow", kept.Last)
	kept.add(map[Change]bool{{Key: "last"}: true})
	assert.Len(t, kept.Entries, recentEntries)
	assert.Equal(t, []Change{{Key: "last"}}, kept.after(300))
}
