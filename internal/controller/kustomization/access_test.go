package kustomization_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

// allow makes a ServiceAccount that may do anything in the test's namespace.
func (w *world) allow(account string) {
	w.Helper()
	w.apply(manifest("ServiceAccount", account, ""))
	w.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
		roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: NS}]}`, account))
	w.awaitRights(account, true)
}

func (w *world) awaitRights(account string, want bool) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               w.expand("system:serviceaccount:NS:") + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: w.namespace, Verb: "get", Resource: "configmaps"},
		}}
		require.NoError(c, cluster.Client.Create(w.Context(), review))
		assert.Equal(c, want, review.Status.Allowed)
	})
}

func TestImpersonation(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.DefaultServiceAccount = "powerless" })
	w.allow("tenant")
	w.publish(configMap("a", "one"))
	w.kustomize("app", "")
	w.await("app", "ReconciliationFailed", `User "system:serviceaccount:NS:powerless" cannot`)
	w.deploy("serviceAccountName: tenant", configMap("a", "one"))
	w.publish(configMap("a", "two"), gadgets("v1", ""))
	w.await("app", "ReconciliationFailed", `User "system:serviceaccount:NS:tenant" cannot`)
	assert.Equal(t, "one", w.value("a"))

	require.NoError(t, cluster.Client.Delete(t.Context(), w.parse("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}}")))
	w.awaitRights("tenant", false)
	w.delete("Kustomization", "app")
	w.await("app", "PruneFailed", "forbidden")
	w.delete("ServiceAccount", "tenant")
	w.awaitPresence("Kustomization", "app", false)
	w.awaitEvent("ServiceAccount tenant no longer exists")
	assert.Equal(t, "one", w.value("a"), "the controller's own rights are never used")
}

func TestTheChartsNarrowRightsSuffice(t *testing.T) {
	w := newWorld(t, func(w *world) {
		shell, err := cluster.NewShell(t.TempDir())
		require.NoError(t, err)
		rendered, err := shell.Run(t.Context(), "", "helm", "template", "inlay", filepath.Join(testenv.Root(), "helm", "inlay"), "--namespace", w.namespace,
			"--show-only=templates/kustomization.yaml", w.expand("--set=scopedNamespace=NS,kustomization.enabled=true,kustomization.defaultServiceAccount=tenant"))
		require.NoError(t, err)
		_, err = shell.Run(t.Context(), rendered, "kubectl", "create", "--filename=-")
		require.NoError(t, err)
		w.allow("tenant")
		w.awaitRights("inlay-kustomization", true)
		w.config = rest.AnonymousClientConfig(cluster.Config)
		w.config.BearerToken = w.token("inlay-kustomization")
		w.options.DefaultServiceAccount, w.options.Gates.ObjectLevelWorkloadIdentity = "tenant", true
	})
	w.secret("vars", files{"name": "one"})
	w.deploy("wait: true, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}", configMap("a", "${name}"))
	w.secret("vars", files{"name": "two"})
	w.awaitValue("a", "two")
	w.awaitEvent("ConfigMap/NS/a configured")
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	assert.Nil(t, w.get("ConfigMap", "a"))
}

func TestRemoteCluster(t *testing.T) {
	w := newWorld(t)
	remote, err := kubetest.Start()
	require.NoError(t, err)
	defer remote.Stop()
	const fields = "wait: true, kubeConfig: {secretRef: {name: remote}}"
	remoteValue := func(name string) (string, error) {
		var found corev1.ConfigMap
		err := remote.Client.Get(t.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, &found)
		return found.Data["key"], err
	}

	namespace := manifest("Namespace", annotated("NS", "prune", "disabled"), "")
	revision := w.publish(namespace, configMap("a", "one"), configMap("b", "one"))
	w.kustomize("app", fields)
	w.await("app", "ReconciliationFailed", `spec.kubeConfig.secretRef: secrets "remote" not found`)
	w.secret("remote", files{"value.yaml": string(remote.Environment.KubeConfig)})
	w.awaitRevision("app", revision)
	revision = w.update(namespace, configMap("a", "two")).Status.LastAppliedRevision
	value, err := remoteValue("a")
	require.NoError(t, err)
	assert.Equal(t, "two", value)
	_, err = remoteValue("b")
	assert.True(t, apierrors.IsNotFound(err), "pruned")

	w.allow("local")
	w.kustomize("app", fields+", serviceAccountName: local")
	w.await("app", "ReconciliationFailed", `User "system:serviceaccount:NS:local" cannot`)
	w.kustomize("app", fields)
	w.awaitRevision("app", revision)
	w.delete("Kustomization", "app")
	w.awaitPresence("Kustomization", "app", false)
	_, err = remoteValue("a")
	assert.True(t, apierrors.IsNotFound(err), "deleted with its Kustomization")
	assert.Zero(t, w.writes(), "nothing is written to the controller's own cluster")
}

func (w *world) token(account string) string {
	w.Helper()
	var request authenticationv1.TokenRequest
	object := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: account}}
	require.NoError(w, cluster.Client.SubResource("token").Create(w.Context(), object, &request))
	return request.Status.Token
}

func TestKubeConfigLockdown(t *testing.T) {
	w := newWorld(t)
	w.allow("remote")
	trace := filepath.Join(t.TempDir(), "ran")
	credential := fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`, w.token("remote"))
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"a": {Server: cluster.Config.Host, InsecureSkipTLSVerify: true}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"a": {Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never",
			Command: "sh", Args: []string{"-c", `touch "$0"; echo "$1"`, trace, credential},
		}}},
		Contexts:       map[string]*clientcmdapi.Context{"a": {Cluster: "a", AuthInfo: "a"}},
		CurrentContext: "a",
	})
	require.NoError(t, err)
	w.secret("remote", files{"custom": string(text)})
	revision := w.publish(configMap("a", "one"))
	w.kustomize("app", "kubeConfig: {secretRef: {name: remote}}")
	w.await("app", "ReconciliationFailed", `has none of the keys ["value" "value.yaml"]`)
	w.kustomize("app", "kubeConfig: {secretRef: {name: remote, key: custom}}")
	w.await("app", "ReconciliationFailed", "--insecure-kubeconfig-tls")
	w.restart(func(o *kustomization.Options) { o.KubeConfig.AllowInsecureTLS = true })
	w.await("app", "ReconciliationFailed", "--insecure-kubeconfig-exec")
	assert.NoFileExists(t, trace)
	w.restart(func(o *kustomization.Options) { o.KubeConfig.AllowExec = true })
	w.awaitRevision("app", revision)
	assert.FileExists(t, trace)
}

// The cluster stands in for a remote one that trusts its tokens.
func TestSecretlessKubeConfig(t *testing.T) {
	w := newWorld(t, func(w *world) {
		w.allow("controller")
		w.config = rest.AnonymousClientConfig(cluster.Config)
		w.config.BearerToken = w.token("controller")
	})
	describe := func(more files) {
		data := map[string]any{"provider": "generic", "address": cluster.Config.Host, "ca.crt": string(cluster.Config.CAData)}
		for key, value := range more {
			data[key] = value
		}
		object := w.stub("ConfigMap", "remote")
		object.Object["data"] = data
		require.NoError(t, cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test")))
	}
	revision := w.publish(configMap("a", "one"))
	w.kustomize("app", "kubeConfig: {configMapRef: {name: remote}}")
	w.await("app", "ReconciliationFailed", `configmaps "remote" not found`)
	describe(nil)
	w.awaitRevision("app", revision)
	w.reconcile("app")
	assert.Equal(t, 1, w.count(`POST \S+/serviceaccounts/controller/token`), "the token is kept")
	for flag, change := range map[string]func(*kustomization.Options){
		"--token-cache-max-size":     func(o *kustomization.Options) { o.TokenCacheSize, o.TokenCacheDuration = 0, time.Hour },
		"--token-cache-max-duration": func(o *kustomization.Options) { o.TokenCacheSize, o.TokenCacheDuration = 100, time.Nanosecond },
	} {
		w.restart(change)
		w.reconcile("app")
		before := w.count(`POST \S+/serviceaccounts/controller/token`)
		w.reconcile("app")
		assert.Greater(t, w.count(`POST \S+/serviceaccounts/controller/token`), before, flag)
	}
	w.restart(func(o *kustomization.Options) { o.TokenCacheSize, o.TokenCacheDuration = 100, time.Hour })

	describe(files{"audiences": "another"})
	w.await("app", "ReconciliationFailed", "credentials")
	w.apply(manifest("ServiceAccount", "powerless", ""))
	describe(files{"serviceAccountName": "powerless"})
	w.await("app", "FeatureGateDisabled", "ObjectLevelWorkloadIdentity")

	describe(nil)
	w.restart(func(o *kustomization.Options) { o.DefaultServiceAccount = "controller" })
	w.await("app", "AccessDenied", "--allow-ambient-credentials")
	w.restart(func(o *kustomization.Options) {
		o.Gates.ObjectLevelWorkloadIdentity, o.DefaultKubeConfigServiceAccount = true, "powerless"
	})
	w.await("app", "ReconciliationFailed", "may the user impersonate the ServiceAccount?")
	assert.Equal(t, 1, w.count(`POST \S+/serviceaccounts/powerless/token`))
	describe(files{"provider": "aws", "cluster": "arn:aws:eks:eu-west-1:111122223333:cluster/prod"})
	w.await("app", "ReconciliationFailed", "powerless lacks the annotation eks.amazonaws.com/role-arn")
}
