package stack

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// StartController does the kubelet's part: it runs bin/inlay with the installed Deployment's arguments, variables and ServiceAccount,
// and waits for its probes. The caller stops it.
func (s *Stack) StartController(ctx context.Context) (*Controller, error) {
	return s.startDeployment(ctx, release)
}

// StartKustomizationController does the same for the Deployment that kustomization.enabled adds.
func (s *Stack) StartKustomizationController(ctx context.Context) (*Controller, error) {
	return s.startDeployment(ctx, release+"-kustomization")
}

func (s *Stack) startDeployment(ctx context.Context, name string) (*Controller, error) {
	var deployment appsv1.Deployment
	if err := s.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &deployment); err != nil {
		return nil, err
	}
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	kubeconfig, err := s.writeKubeconfig(ctx, pod.ServiceAccountName)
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

	controller.Process, err = testenv.StartProcess(command, func(ctx context.Context) error {
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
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

// Get reads a path from the container port of that name.
func (c *Controller) Get(ctx context.Context, port, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.addresses[port]+path, nil)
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

func (s *Stack) writeKubeconfig(ctx context.Context, account string) (string, error) {
	token, err := s.token(ctx, Namespace, account)
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.Home, account+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{account: {Server: s.Cluster.Config.Host, CertificateAuthorityData: s.Cluster.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{account: {Cluster: account, AuthInfo: account}},
		CurrentContext: account,
	}, path)
}

func (s *Stack) token(ctx context.Context, namespace, name string) (string, error) {
	var request authenticationv1.TokenRequest
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	err := s.Cluster.Client.SubResource("token").Create(ctx, account, &request)
	return request.Status.Token, err
}
