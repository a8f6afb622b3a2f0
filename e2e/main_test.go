// Package e2e runs the built binary with the chart's RBAC and arguments, against real servers.
// The tests share the servers and one release, so they run one after the other.
package e2e

import (
	"context"
	"encoding/base64"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

var servers *stack.Stack

func TestMain(m *testing.M) {
	var err error
	if servers, err = stack.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer servers.Stop()
	m.Run()
}

// installed holds the release's present values, which many tests share.
var installed string

// install sets the chart's values, over those of the examples. The most talkative log level is the one that could leak most.
func install(t *testing.T, values string) {
	t.Helper()
	if values = "logLevel: debug\n" + values; values != installed {
		require.NoError(t, servers.InstallChart(t.Context(), values))
		installed = values
	}
}

// start runs the controller until the test ends, and then checks that it gave away no value.
func start(t *testing.T) *stack.Controller {
	t.Helper()
	return watchOver(t, servers.StartController)
}

// startPod does the same for any of the release's pods.
func startPod(t *testing.T, pod stack.Pod) *stack.Controller {
	t.Helper()
	return watchOver(t, func(ctx context.Context) (*stack.Controller, error) { return servers.StartPod(ctx, pod) })
}

func watchOver(t *testing.T, start func(context.Context) (*stack.Controller, error)) *stack.Controller {
	t.Helper()
	controller, err := start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		controller.Stop()
		assertNoValues(t, "the log", controller.Output.String())
		assert.NotContains(t, controller.Output.String(), "DATA RACE")
		if t.Failed() {
			t.Logf("The controller's log:\n%s", &controller.Output)
		}
	})
	return controller
}

// handedOut holds every value and key that a test gave to a store.
var handedOut []string

func assertNoValues(t *testing.T, place, text string) {
	t.Helper()
	require.NotEmpty(t, text, place)
	for _, value := range handedOut {
		assert.NotContains(t, text, value, place)
		assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(value)), place)
	}
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, testenv.Patience, testenv.Poll)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
