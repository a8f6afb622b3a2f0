package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
)

var binaries = filepath.Join(testenv.Root(), "bin")

// inlay runs a command in the tenant's namespace, and gives all that it printed, which may hold no value.
func (n *tenant) inlay(code int, line string) string {
	n.t.Helper()
	return n.finished(code, n.begin(line))
}

func (n *tenant) begin(line string) *exec.Cmd {
	return n.started(servers.Command(n.t.Context(), filepath.Join(binaries, "inlay"), append(strings.Fields(line), "-n", n.namespace)...))
}

func (n *tenant) started(command *exec.Cmd) *exec.Cmd {
	command.Stdout = &bytes.Buffer{}
	command.Stderr = command.Stdout
	require.NoError(n.t, command.Start())
	return command
}

func (n *tenant) finished(code int, command *exec.Cmd) string {
	n.t.Helper()
	_ = command.Wait()
	output := command.Stdout.(*bytes.Buffer).String()
	n.t.Logf("$ %s\n%s", strings.Join(command.Args[1:], " "), output)
	require.Equal(n.t, code, command.ProcessState.ExitCode(), output)
	assertNoValues(n.t, "the output", output)
	assert.NotContains(n.t, output, "\x1b", "colour is for terminals")
	return output
}

// rotate gives a key of this namespace's own a new password.
func (n *tenant) rotate(key string) string {
	password := newValue()
	n.putVault(n.key(key), map[string]any{"password": password})
	return password
}

func (n *tenant) key(name string) string { return "shop/" + n.namespace + "/" + name }

// read makes an ExternalSecret for the key of its own name.
func (n *tenant) read(name, moreSpec string) {
	n.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: %s, labels: {app: shop}},
  spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: %s}}], %s}}`, name, n.key(name), moreSpec))
}

func (n *tenant) password(name string) string {
	var secret corev1.Secret
	require.NoError(n.t, servers.Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, &secret))
	return string(secret.Data["password"])
}

func (n *tenant) annotations(name string) map[string]string {
	return n.mustGet(v1.TargetReference{APIVersion: v1.GroupVersion.String(), Kind: v1.ExternalSecretKind, Name: name}).GetAnnotations()
}

// reader gives the flag for a user who may only read the ExternalSecrets of the namespace.
func (n *tenant) reader() string {
	user, err := servers.Cluster.Environment.AddUser(envtest.User{Name: n.namespace}, nil)
	require.NoError(n.t, err)
	config, err := user.KubeConfig()
	require.NoError(n.t, err)
	path := filepath.Join(n.t.TempDir(), "kubeconfig")
	require.NoError(n.t, os.WriteFile(path, config, 0o600))
	n.apply(fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [external-secrets.io], resources: [externalsecrets], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: %s}]}`, n.namespace))
	reader, err := client.New(user.Config(), client.Options{Scheme: servers.Cluster.Client.Scheme()})
	require.NoError(n.t, err)
	eventually(n.t, func(c *assert.CollectT) {
		assert.NoError(c, reader.List(n.t.Context(), &v1.ExternalSecretList{}, client.InNamespace(n.namespace)))
	})
	return " --kubeconfig " + path
}

// shell runs a script that finds programs in folder first.
func (n *tenant) shell(folder, script string) string {
	n.t.Helper()
	return n.finished(0, n.started(servers.Command(n.t.Context(), "/bin/sh", "-ec", `PATH="$0:$PATH"; `+script, folder)))
}

func assertOneLine(t *testing.T, output, pattern string) {
	t.Helper()
	assert.Regexp(t, `\Ainlay: .*`+pattern+`.*\n\z`, output)
}
