package kubernetes

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// fromKubeconfig reads the current context of a kubeconfig. The library's errors could quote its credentials, so none is passed on.
func fromKubeconfig(ctx context.Context, credentials providers.Credentials, selector v1.SecretKeySelector) (access, error) {
	text, err := providers.SecretValue(ctx, credentials, selector)
	if err != nil {
		return access{}, err
	}
	kubeconfig, err := clientcmd.Load([]byte(text))
	if err != nil {
		return access{}, fmt.Errorf("the key %q of %s does not hold a kubeconfig", selector.Key, selector.Reference())
	}
	if clientcmdapi.MinifyConfig(kubeconfig) != nil || len(kubeconfig.Clusters) == 0 {
		return access{}, errors.New("the kubeconfig needs a current-context, and the cluster and user that it names")
	}
	// This comes first, because the library opens files while it validates.
	if err := refuseLocalParts(kubeconfig); err != nil {
		return access{}, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return access{}, errors.New("the kubeconfig's cluster or user is incomplete or contradicts itself; try it with kubectl")
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return access{}, errors.New("the kubeconfig's certificates or key cannot be used; try it with kubectl")
	}
	return access{field: settingsPath + ".authRef", config: config, tls: tlsConfig}, nil
}

// refuseLocalParts keeps a tenant from running a program in the controller's pod, or sending out one of its files.
func refuseLocalParts(kubeconfig *clientcmdapi.Config) error {
	for _, cluster := range kubeconfig.Clusters {
		if cluster.CertificateAuthority != "" {
			return namesFile("certificate-authority", "certificate-authority-data")
		}
	}
	for _, user := range kubeconfig.AuthInfos {
		switch {
		case user.Exec != nil:
			return errors.New("the kubeconfig may not run a program (exec); give it a token or a certificate")
		case user.AuthProvider != nil:
			return errors.New("the kubeconfig may not use a plugin (auth-provider); give it a token or a certificate")
		case user.TokenFile != "":
			return namesFile("tokenFile", "token")
		case user.ClientCertificate != "":
			return namesFile("client-certificate", "client-certificate-data")
		case user.ClientKey != "":
			return namesFile("client-key", "client-key-data")
		}
	}
	return nil
}

func namesFile(field, inline string) error {
	return fmt.Errorf("the kubeconfig may not name a file (%s); use %s", field, inline)
}
