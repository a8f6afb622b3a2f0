package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/stack"
)

const refreshToken = "the-refresh-token"

func installWithRefresh(t *testing.T, values string) {
	t.Helper()
	secret := fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: refresh}\nstringData: {bearer: %q}", refreshToken+"\n")
	require.NoError(t, servers.Apply(t.Context(), stack.Namespace, secret))
	install(t, "refresh: {enabled: true, tokenSecret: {name: refresh, key: bearer}}\n"+values)
}

func notify(ctx context.Context, controller *stack.Controller, key string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+controller.Address("refresh")+"/refresh", strings.NewReader(fmt.Sprintf(`{"key": %q}`, key)))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+refreshToken)
	request.Close = true
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusAccepted {
		return fmt.Errorf("POST /refresh: %s", answer.Status)
	}
	return nil
}

func TestANotificationReachesAnotherShardAndOutlastsItsLeader(t *testing.T) {
	r := newRotation(t, servers.Vault.Address, 1)
	// Without rollouts, the rights to ConfigMaps in the release's namespace are those of the endpoint alone.
	installWithRefresh(t, "shards: [idle]\nrollout: {enabled: false}\nscopedNamespace: "+r.namespace)
	leader, other := start(t), startPod(t, stack.Pod{Component: "shard-idle"})
	r.refreshEvery("1h")
	r.awaitLatest()
	rotate := func() {
		require.NoError(t, r.put(t.Context(), "path-0"))
		require.NoError(t, notify(t.Context(), other, "rotating/path-0"))
	}
	rotate()
	r.awaitLatest()

	leader.Stop()
	rotate()
	start(t)
	r.awaitLatest()
}
