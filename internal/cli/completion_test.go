package cli

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompletion(t *testing.T) {
	const files, noFiles = cobra.ShellCompDirectiveDefault, cobra.ShellCompDirectiveNoFileComp
	for _, test := range []struct {
		typed, offered string
		directive      cobra.ShellCompDirective
	}{
		{"rend", "render", noFiles},
		{"render ", "", files},
		{"render --values ", "", files},
		{"version ", "", noFiles},
		{"render -o ", "yaml json", noFiles},
		{"check --output ", "table json", noFiles},
		{"controller --loglevel ", "debug info warn error", noFiles},
		{"crds --controllers r", "rollout replication", noFiles | cobra.ShellCompDirectiveNoSpace},
		{"controller --controllers rollout,r", "rollout,replication", noFiles | cobra.ShellCompDirectiveNoSpace},
	} {
		stdout, stderr, code := runOffline(t, "", strings.Split(cobra.ShellCompNoDescRequestCmd+" "+test.typed, " ")...)
		require.Zero(t, code, stderr)
		assert.Equal(t, append(strings.Fields(test.offered), fmt.Sprintf(":%d", test.directive)), strings.Fields(stdout), test.typed)
	}
}

func TestCompletionScripts(t *testing.T) {
	script, stderr, code := runOffline(t, "", "completion", "bash")
	require.Zero(t, code, stderr)
	bash := exec.Command("bash")
	bash.Stdin = strings.NewReader(script + "\ncomplete -p inlay")
	registered, err := bash.Output()
	require.NoError(t, err)
	assert.Contains(t, string(registered), "-F __start_inlay inlay")

	for _, args := range [][]string{{"completion"}, {"completion", "csh"}} {
		script, _, code = runOffline(t, "", args...)
		assert.Equal(t, exitUsage, code, args)
		assert.Empty(t, script, args)
	}
}
