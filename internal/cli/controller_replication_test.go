package cli

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSourceNamespacesAreReadAsTyped(t *testing.T) {
	parse := func(lists ...string) ([]string, error) {
		var flags replicationFlags
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.register(set)
		for _, list := range lists {
			if err := set.Set("replication-source-namespaces", list); err != nil {
				return nil, err
			}
		}
		return flags.sourceNamespaces, nil
	}
	names, err := parse("a, b,", "c")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, names)

	for _, list := range []string{"", "a b", "Platform", "team-*"} {
		_, err := parse(list)
		assert.ErrorContains(t, err, "is not a namespace's name", list)
	}
}

func TestReplicationInOneNamespaceIsWrongUsage(t *testing.T) {
	err := addReplication(t.Context(), &process{flags: &controllerFlags{namespace: "shop"}})
	require.ErrorAs(t, err, &usageError{})
	assert.ErrorContains(t, err, "--namespace")
}
