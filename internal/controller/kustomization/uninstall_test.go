package kustomization_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func TestFluxUninstallLeavesEveryObject(t *testing.T) {
	t.Parallel()
	const crd = "kustomizations.kustomize.toolkit.fluxcd.io"
	crds, err := fluxtest.CRDs(t.TempDir())
	require.NoError(t, err)
	own, err := kubetest.Start(crds)
	require.NoError(t, err)
	t.Cleanup(own.Stop)
	require.NoError(t, kustomizev1.AddToScheme(own.Client.Scheme()))

	// The second controller may not read CRDs.
	worlds := []*world{newWorldIn(t, own), newWorldIn(t, own, func(w *world) {
		w.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: inlay}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: inlay}]}")
		w.config = rest.CopyConfig(own.Config)
		w.config.Impersonate.UserName = "inlay"
	})}
	worlds[0].patch("CustomResourceDefinition", crd, "metadata: {labels: {app.kubernetes.io/part-of: flux}}")
	for _, w := range worlds {
		w.deploy("", configMap("a", "one"))
	}

	// The command takes the finalizers off. A reconcile that comes before it deletes the CRD puts them back.
	server, err := url.Parse(own.Config.Host)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(own.Config)
	require.NoError(t, err)
	deleting, reconciled := make(chan struct{}), make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodDelete && strings.HasSuffix(request.URL.Path, crd) {
			close(deleting)
			select {
			case <-reconciled:
			case <-request.Context().Done():
			}
		}
		forward.ServeHTTP(writer, request)
	}))
	t.Cleanup(proxy.Close)
	shell := kubetest.Shell{Home: t.TempDir()}
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: proxy.URL}}, Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, shell.Kubeconfig()))
	ended := make(chan error, 1)
	go func() {
		_, err := shell.Run(t.Context(), "", "flux", "uninstall", "--silent", "--keep-namespace")
		ended <- err
	}()
	select {
	case err := <-ended:
		require.FailNow(t, "the command has not deleted the CRD", "%v", err)
	case <-deleting:
	}
	for _, w := range worlds {
		require.NotEmpty(t, w.reconcile("app").Finalizers)
	}
	close(reconciled)
	require.NoError(t, <-ended)

	worlds[0].awaitPresence("CustomResourceDefinition", crd, false)
	for _, w := range worlds {
		assert.Equal(t, "one", w.value("a"))
		w.awaitEvent("the Kustomization CRD is being deleted, so these objects stay")
	}
}
