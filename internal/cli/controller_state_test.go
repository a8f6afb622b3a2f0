package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheStateControllerRefusesOneNamespace(t *testing.T) {
	err := addStateReconcilers(t.Context(), &process{flags: &controllerFlags{namespace: "shop"}})
	require.ErrorAs(t, err, &usageError{})
	require.ErrorContains(t, err, "cannot run with --namespace")
}
