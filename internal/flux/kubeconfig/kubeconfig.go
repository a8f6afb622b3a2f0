// Package kubeconfig reaches a remote cluster by what a tenant wrote, without lending the tenant the controller's files or programs.
package kubeconfig

import (
	"cmp"
	"errors"
	"regexp"
	"time"

	fluxclient "github.com/fluxcd/pkg/runtime/client"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// requestTimeout keeps a cluster that does not answer from holding a worker for a whole reconcile.
const requestTimeout = 30 * time.Second

// syntaxFault matches the part of a parser's error that holds none of its input.
var syntaxFault = regexp.MustCompile(`yaml: line \d+|illegal base64 data`)

// Options says what a kubeconfig may do. The zero value is the strictest.
type Options struct {
	AllowExec, AllowInsecureTLS bool
}

// Parse reads the current context of a kubeconfig. Its errors quote no credential, which those of client-go can.
func Parse(text []byte, options Options) (*rest.Config, error) {
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, errors.New("is not a valid kubeconfig: " + cmp.Or(syntaxFault.FindString(err.Error()), "its kind, its apiVersion or the form of a field is wrong"))
	}
	if clientcmdapi.MinifyConfig(file) != nil {
		return nil, errors.New("needs a current-context whose cluster and user it defines")
	}
	if err := check(file, options); err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, errors.New("has an incomplete or contradictory cluster or user; kubectl --kubeconfig says which")
	}
	return tuned(config), nil
}

// check must come first: client-go opens a kubeconfig's files as it validates it.
func check(file *clientcmdapi.Config, options Options) error {
	for _, cluster := range file.Clusters {
		if cluster.InsecureSkipTLSVerify && !options.AllowInsecureTLS {
			return errors.New("insecure-skip-tls-verify needs --insecure-kubeconfig-tls")
		}
	}
	for _, user := range file.AuthInfos {
		switch {
		case user.AuthProvider != nil:
			return errors.New("auth-provider is not supported")
		case user.Exec != nil && !options.AllowExec:
			return errors.New("exec would run a program in the controller, which needs --insecure-kubeconfig-exec")
		}
	}
	return fluxclient.ValidateKubeConfig(file)
}

func tuned(config *rest.Config) *rest.Config {
	config.Timeout = requestTimeout
	// The server's priority and fairness sets the pace.
	config.QPS = -1
	// An admission webhook's warning can quote a value.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return config
}
