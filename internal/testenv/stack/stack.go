// Package stack runs Inlay as its chart would, among real servers on loopback: kube-apiserver, the garbage collector and Vault.
// The end-to-end tests and the demo share it.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

// Namespace is where the chart is installed.
const Namespace = "inlay"

// Stack is the running servers, and a shell whose programs reach them as an administrator.
type Stack struct {
	kubetest.Shell
	Cluster *kubetest.Cluster
	Vault   *vaulttest.Server
	// Artifacts stands in for source-controller.
	Artifacts *fluxtest.Server

	stops []func()
}

// Example is the path of a file under examples/.
func Example(name string) string { return filepath.Join(testenv.Root(), "examples", name) }

// Start brings bin/inlay up to date and starts the servers. After an error, or if ctx ends meanwhile, none is left running.
func Start(ctx context.Context) (*Stack, error) {
	// With no logger, controller-runtime prints a stack trace once the process is 30 s old.
	log.SetLogger(logr.Discard())
	home, err := os.MkdirTemp("", "inlay-")
	if err != nil {
		return nil, err
	}
	s := &Stack{Shell: kubetest.Shell{Home: home}, Artifacts: fluxtest.NewServer()}
	s.stops = append(s.stops, func() { _ = os.RemoveAll(home) }, s.Artifacts.Close)
	for _, step := range []func(context.Context) error{build, s.startCluster, s.startGarbageCollector, s.startVault, s.trustCluster} {
		if err = ctx.Err(); err == nil {
			err = step(ctx)
		}
		if err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Stop ends the servers and removes their files.
func (s *Stack) Stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// build costs little when the binary is current, since go build then links nothing.
func build(ctx context.Context) error {
	if output, err := exec.CommandContext(ctx, "make", "-C", testenv.Root(), "build").CombinedOutput(); err != nil {
		return fmt.Errorf("make build: %w\n%s", err, output)
	}
	return nil
}

// startCluster installs every CRD at once, because the garbage collector looks for new kinds only twice a minute.
func (s *Stack) startCluster(ctx context.Context) error {
	fluxPath, err := fluxtest.CRDs(s.Home)
	if err != nil {
		return err
	}
	if s.Cluster, err = kubetest.Start(kubetest.InlayCRDs(), Example("custom-resource/crd.yaml"), fluxPath); err != nil {
		return err
	}
	s.stops = append(s.stops, s.Cluster.Stop)
	if s.Shell, err = s.Cluster.NewShell(s.Home); err != nil {
		return err
	}
	return s.Cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}})
}

func (s *Stack) startGarbageCollector(ctx context.Context) error {
	command := s.Command(context.WithoutCancel(ctx), "kube-controller-manager",
		"--kubeconfig="+s.Kubeconfig(), "--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0")
	// Nothing needs the collector at once, and it catches up when it has read the cluster.
	collector, err := testenv.StartProcess(command, func(context.Context) error { return nil })
	if err != nil {
		return err
	}
	s.stops = append(s.stops, collector.Kill)
	return nil
}

func (s *Stack) startVault(context.Context) (err error) {
	if s.Vault, err = vaulttest.Start(); err != nil {
		return err
	}
	s.stops = append(s.stops, s.Vault.Kill)
	s.Env = append(s.Env, "VAULT_ADDR="+s.Vault.Address, "VAULT_TOKEN="+vaulttest.RootToken)
	return nil
}

// Apply does what kubectl apply --server-side --force-conflicts does with YAML documents and a namespace, without the cost of starting it.
func (s *Stack) Apply(ctx context.Context, namespace, documents string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object.Object == nil {
			continue
		}
		// The API server drops it from a cluster-scoped object.
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		if err := s.Cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("kubectl"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// ApplyVaultStore applies a file of examples/stores, with this Vault's address in the place of the example's.
func (s *Stack) ApplyVaultStore(ctx context.Context, namespace, name string) error {
	const placeholder = "https://vault.example.com:8200"
	text, err := os.ReadFile(Example("stores/" + name))
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(text), placeholder)
	if !found {
		return fmt.Errorf("%s does not name the server %s", name, placeholder)
	}
	return s.Apply(ctx, namespace, before+s.Vault.Address+after)
}
