package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/plaintext"
)

// logins are those that Helm's own commands have stored. They are read when a download needs one.
type logins struct {
	registries   func() (credentials.Store, error)
	repositories func() ([]repositoryLogin, error)
}

// repositoryLogin is what helm repo add stores.
type repositoryLogin struct {
	URL       string `json:"url"`
	Username  string `json:"username"`
	Password  string `json:"password"`
	CAFile    string `json:"caFile"`
	CertFile  string `json:"certFile"`
	KeyFile   string `json:"keyFile"`
	EveryHost bool   `json:"pass_credentials_all"`
}

func newLogins() logins {
	return logins{sync.OnceValues(readRegistries), sync.OnceValues(readRepositories)}
}

func readRegistries() (credentials.Store, error) {
	name := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	store, err := credentials.NewStore(name, credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as JSON in UTF-8, with no byte order mark", name)
	}
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		return credentials.NewStoreWithFallbacks(store, docker), nil
	}
	return store, nil
}

func readRepositories() ([]repositoryLogin, error) {
	name := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var file struct {
		Repositories []repositoryLogin `json:"repositories"`
	}
	if yaml.Unmarshal(plaintext.Decode(text), &file) != nil {
		return nil, fmt.Errorf("%s is no list of Helm repositories in YAML", name)
	}
	return file.Repositories, nil
}

func (l logins) forRegistry(ctx context.Context, host string) (auth.Credential, error) {
	store, err := l.registries()
	if err != nil {
		return auth.EmptyCredential, err
	}
	login, err := credentials.Credential(store)(ctx, host)
	if err != nil {
		// The library's error quotes what it could not decode.
		return auth.EmptyCredential, fmt.Errorf("the stored login for %s cannot be read; log in again with helm registry login", host)
	}
	return login, nil
}

func (l logins) forRepository(address *url.URL) (repositoryLogin, error) {
	all, err := l.repositories()
	for _, login := range all {
		if strings.TrimRight(login.URL, "/") == address.String() {
			return login, nil
		}
	}
	return repositoryLogin{}, err
}

// tls gives nil if the system's settings do.
func (l repositoryLogin) tls() (*tls.Config, error) {
	if l.CAFile == "" && l.CertFile == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if l.CAFile != "" {
		text, err := os.ReadFile(l.CAFile)
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(plaintext.Decode(text)) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate", l.CAFile))
		}
	}
	if l.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
