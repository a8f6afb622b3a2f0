// Package kubetest runs a real kube-apiserver and etcd on loopback.
package kubetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/testenv"
)

// InlayCRDs is the folder of Inlay's own CRDs.
func InlayCRDs() string {
	return filepath.Join(testenv.Root(), "internal", "kube", "crds", "manifests")
}

// Cluster is a running API server, with RBAC on and no controllers.
type Cluster struct {
	// Config and Client are an administrator's. The Client has no cache.
	Config *rest.Config
	Client client.WithWatch
	// Environment adds users and gives kubeconfigs.
	Environment *envtest.Environment

	certificates string
}

// Start starts an API server that serves the CRDs in the given files and folders. A test package shares one, from TestMain.
func Start(crdPaths ...string) (*Cluster, error) {
	apiServer, serverErr := testenv.FindProgram("kube-apiserver")
	etcd, etcdErr := testenv.FindProgram("etcd")
	kubectl, kubectlErr := testenv.FindProgram("kubectl")
	scheme := runtime.NewScheme()
	if err := errors.Join(serverErr, etcdErr, kubectlErr, clientgoscheme.AddToScheme(scheme), v1.AddToScheme(scheme), pushv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}

	// envtest would remove a folder of its own at a restart, and the server would come back with other keys.
	certificates, err := os.MkdirTemp("", "inlay-certificates-")
	if err != nil {
		return nil, err
	}
	environment := &envtest.Environment{
		ControlPlane: envtest.ControlPlane{
			APIServer:   &envtest.APIServer{Path: apiServer, CertDir: certificates},
			Etcd:        &envtest.Etcd{Path: etcd},
			KubectlPath: kubectl,
		},
		// A variable in the environment must never point the tests at someone's cluster.
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: crdPaths, MaxTime: testenv.Patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: testenv.Patience,
		ControlPlaneStopTimeout:  testenv.Patience,
	}
	// The data lasts no longer than the tests.
	environment.ControlPlane.Etcd.Configure().Enable("unsafe-no-fsync")
	environment.ControlPlane.APIServer.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		// Otherwise an open watch holds up a stop for a minute.
		Set("shutdown-watch-termination-grace-period", "100ms")
	cluster := &Cluster{Environment: environment, certificates: certificates}
	if cluster.Config, err = environment.Start(); err == nil {
		cluster.Client, err = client.NewWithWatch(cluster.Config, client.Options{Scheme: scheme})
	}
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

// RestartAPIServer stops the API server, and starts it again with the same address, keys and objects.
func (c *Cluster) RestartAPIServer() error {
	server := c.Environment.ControlPlane.APIServer
	if err := server.Stop(); err != nil {
		return err
	}
	return server.Start()
}

// Stop ends the servers and removes their files.
func (c *Cluster) Stop() {
	if err := errors.Join(c.Environment.Stop(), os.RemoveAll(c.certificates)); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the API server:", err)
	}
}

// Namespace makes a namespace for one test.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, c.Client.Create(context.Background(), namespace))
	return namespace.Name
}
