package stack

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/testenv"
)

const release = "inlay"

// Controller is the process that stands for the chart's pod.
type Controller struct {
	*testenv.Process
	// Args are the container's arguments.
	Args []string

	// addresses maps the name of each container port to the loopback address that stands for it.
	addresses map[string]string
}

// InstallChart installs or upgrades the chart with examples/values.yaml and, over them, the YAML in values.
func (s *Stack) InstallChart(ctx context.Context, values string) error {
	_, err := s.Run(ctx, values, "helm", "upgrade", "--install", "--reset-values", release, filepath.Join(testenv.Root(), "helm", "inlay"),
		"--namespace="+Namespace, "--set=installCRDs=false", "--values="+Example("values.yaml"), "--values=-")
	return err
}

// Pod says which of the release's pods to run, and how. The zero Pod is the main controller's.
type Pod struct {
	// Component is what its Deployment's name adds to the release's: kustomization, state or shard-NAME.
	Component string
	// APIServer, if set, is the Host and CAData by which it reaches the API server.
	APIServer *rest.Config
	// Unready means that only its liveness probe is awaited.
	Unready bool
}

// StartController runs the main controller's pod.
func (s *Stack) StartController(ctx context.Context) (*Controller, error) {
	return s.StartPod(ctx, Pod{})
}

// StartKustomizationController runs the pod that kustomization.enabled adds.
func (s *Stack) StartKustomizationController(ctx context.Context) (*Controller, error) {
	return s.StartPod(ctx, Pod{Component: "kustomization"})
}

// StartPod does the kubelet's part: it runs bin/inlay with an installed Deployment's arguments, variables and ServiceAccount,
// and waits for its probes. The caller stops it.
func (s *Stack) StartPod(ctx context.Context, wanted Pod) (*Controller, error) {
	name := strings.TrimSuffix(release+"-"+wanted.Component, "-")
	var deployment appsv1.Deployment
	if err := s.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &deployment); err != nil {
		return nil, err
	}
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	kubeconfig, err := s.writeKubeconfig(ctx, pod.ServiceAccountName, cmp.Or(wanted.APIServer, s.Cluster.Config))
	if err != nil {
		return nil, err
	}

	controller := &Controller{Args: container.Args, addresses: map[string]string{}}
	replacements := []string{"$$", "$"}
	for _, port := range container.Ports {
		if controller.addresses[port.Name], err = testenv.FreeAddress(); err != nil {
			return nil, err
		}
		replacements = append(replacements, fmt.Sprintf("=:%d", port.ContainerPort), "="+controller.addresses[port.Name])
	}
	mounts, err := s.mountSecrets(ctx, pod)
	if err != nil {
		return nil, err
	}
	replacements = append(replacements, mounts...)
	command := s.Command(context.WithoutCancel(ctx), filepath.Join(testenv.Root(), "bin", "inlay"))
	for _, arg := range container.Args {
		command.Args = append(command.Args, strings.NewReplacer(replacements...).Replace(arg))
	}
	// None of the shell's credentials may reach the controller.
	command.Env = []string{"KUBECONFIG=" + kubeconfig}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			variable.Value = Namespace
		}
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}

	probes := []*corev1.Probe{container.LivenessProbe}
	if !wanted.Unready {
		probes = append(probes, container.ReadinessProbe)
	}
	controller.Process, err = testenv.StartProcess(command, func(ctx context.Context) error {
		for _, probe := range probes {
			if _, err := controller.Get(ctx, probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return controller, nil
}

// mountSecrets writes the listed items of the pod's Secret volumes. It gives pairs of a path in an argument and the one that stands for it.
func (s *Stack) mountSecrets(ctx context.Context, pod corev1.PodSpec) (replacements []string, _ error) {
	for _, mount := range pod.Containers[0].VolumeMounts {
		source := pod.Volumes[slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })].Secret
		if source == nil {
			continue
		}
		for _, item := range source.Items {
			var secret corev1.Secret
			if err := s.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: source.SecretName}, &secret); err != nil {
				return nil, err
			}
			file := filepath.Join(s.Home, mount.Name+"-"+item.Path)
			if err := os.WriteFile(file, secret.Data[item.Key], 0o600); err != nil {
				return nil, err
			}
			replacements = append(replacements, "="+mount.MountPath+"/"+item.Path, "="+file)
		}
	}
	return replacements, nil
}

// Address gives the host:port that stands for the container port of that name.
func (c *Controller) Address(port string) string { return c.addresses[port] }

// Get reads a path from the container port of that name.
func (c *Controller) Get(ctx context.Context, port, path string) (string, error) {
	return Fetch(ctx, c.addresses[port], path)
}

// Fetch reads a path from a process that serves HTTP at host:port.
func Fetch(ctx context.Context, address, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s", path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (s *Stack) writeKubeconfig(ctx context.Context, account string, server *rest.Config) (string, error) {
	token, err := s.token(ctx, Namespace, account)
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.Home, account+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{account: {Server: server.Host, CertificateAuthorityData: server.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{account: {Cluster: account, AuthInfo: account}},
		CurrentContext: account,
	}, path)
}

func (s *Stack) token(ctx context.Context, namespace, name string) (string, error) {
	// A soak test can outlast the default hour.
	request := authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	err := s.Cluster.Client.SubResource("token").Create(ctx, account, &request)
	return request.Status.Token, err
}
