package sops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/hcvault"
	vault "github.com/hashicorp/vault/api"

	"inlay.dev/inlay/internal/remote/storehttp"
)

var (
	defaultPort = regexp.MustCompile(`^(?:(https://[^/]+):443|(http://[^/]+):80)(/|$)`)
	vaultToken  = regexp.MustCompile(`^[!-~]+$`)
	// No segment may be dots alone: the file would then choose which of Vault's endpoints the token is sent to.
	transitMount = regexp.MustCompile(`^\w[\w.@-]*(/\w[\w.@-]*)*$`)
	transitName  = regexp.MustCompile(`^\w[\w.@-]*$`)
)

// VaultAddress is the address of a Vault server, in a form that can be compared.
type VaultAddress struct{ url string }

// ParseVaultAddress reads an address. A default port, a final slash and the case of the host make no difference.
func ParseVaultAddress(text string) (VaultAddress, error) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" ||
		address.User != nil || strings.ContainsAny(text, "?#*") {
		return VaultAddress{}, errors.New("must be an address such as https://vault.example.com:8200, with no user, query or wildcard")
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	address.Host = net.JoinHostPort(strings.ToLower(address.Hostname()), port)
	return VaultAddress{strings.TrimRight(address.String(), "/")}, nil
}

// withoutDefaultPort is the form to send: a proxy or a redirect may compare the host as text.
func (a VaultAddress) withoutDefaultPort() string {
	return defaultPort.ReplaceAllString(a.url, "$1$2$3")
}

func parseVaultToken(text []byte) (string, error) {
	if text = bytes.TrimSpace(text); !vaultToken.Match(text) {
		return "", errors.New("must hold a token and nothing else")
	}
	return string(text), nil
}

func (k *Keyring) vaultKey(key *hcvault.MasterKey) masterKey {
	server, err := ParseVaultAddress(key.VaultAddress)
	if err != nil {
		// It could hold a password.
		key.VaultAddress = "(a malformed address)"
	}
	return masterKey{name: "Vault key " + key.ToString(), entry: vaultEntry, held: k.vaultToken != "" || k.options.VaultLogins != nil, remote: true,
		open: func(ctx context.Context) ([]byte, error) { return k.openVault(ctx, server, key) }}
}

// openVault uses the first of the Secret's token, a login, and the process's own token.
func (k *Keyring) openVault(ctx context.Context, server VaultAddress, key *hcvault.MasterKey) (_ []byte, err error) {
	token, listed := k.vaultToken, server.url != "" && slices.Contains(k.options.VaultAddresses, server)
	var logins map[VaultAddress]*VaultLogin
	if k.options.VaultLogins != nil && (token == "" || !listed) {
		if logins, err = k.options.VaultLogins(); err != nil {
			return nil, err
		}
	}
	switch login := logins[server]; {
	case !listed && login == nil:
		return nil, errors.New("its address is not in " + cmp.Or(k.options.VaultAddressesName, "vaultAddresses"))
	case !transitMount.MatchString(key.EnginePath) || !transitName.MatchString(key.KeyName):
		return nil, errors.New("its path is not that of a transit key")
	case token != "":
	case login != nil:
		if token, err = k.vaultLogin(ctx, server, login); err != nil {
			return nil, err
		}
	case k.options.Ambient:
		return k.openAmbientTransit(ctx, key)
	default:
		return nil, fmt.Errorf("the keys Secret has no %s, and no login is set for this server", vaultEntry)
	}
	answer, err := k.callVault(ctx, server, key.EnginePath+"/decrypt/"+key.KeyName, token, map[string]string{"ciphertext": key.EncryptedKey})
	if err == nil && len(answer.Data.Plaintext) == 0 {
		err = errors.New("the answer is not that of a transit engine")
	}
	return answer.Data.Plaintext, err
}

func (k *Keyring) openAmbientTransit(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	// This client has the environment's TLS settings. Unchecked, Vault's would take the token along a redirect to any host.
	client := vault.DefaultConfig().HttpClient
	defer client.CloseIdleConnections()
	hcvault.NewHTTPClient(&http.Client{Transport: withUserAgent{client.Transport}, CheckRedirect: k.client.CheckRedirect, Timeout: client.Timeout}).ApplyToMasterKey(key)
	dataKey, err := key.DecryptContext(ctx)
	if refusal, refused := errors.AsType[*vault.ResponseError](err); refused {
		return nil, fmt.Errorf("%w to the process's own token", &storehttp.StatusError{Code: refusal.StatusCode})
	}
	return dataKey, cmp.Or(errors.Unwrap(err), err)
}

type withUserAgent struct{ next http.RoundTripper }

func (w withUserAgent) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	storehttp.SetUserAgent(request)
	return w.next.RoundTrip(request)
}

type vaultAnswer struct {
	Errors []string
	Data   struct{ Plaintext []byte }
	Auth   struct {
		ClientToken string `json:"client_token"`
	}
}

// callVault does without Vault's client, which takes headers, a namespace and even another address from the environment.
// An answer that is not Vault's comes back empty.
func (k *Keyring) callVault(ctx context.Context, server VaultAddress, path, token string, fields map[string]string) (answer vaultAnswer, err error) {
	body, err := json.Marshal(fields)
	if err != nil {
		return answer, err
	}
	header := http.Header{"Content-Type": {"application/json"}, vault.RequestHeaderName: {"true"}}
	if token != "" {
		header.Set(vault.AuthHeaderName, token)
	}
	// The controller's CA is no identity, so it serves every key.
	// A malformed variable leaves no settings.
	environment := cmp.Or(vault.DefaultConfig().TLSConfig(), &tls.Config{})
	options := storehttp.Options{Namespaced: k.options.Namespaced, TLS: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: environment.RootCAs, ServerName: environment.ServerName}}
	if k.options.VaultEnvironment {
		if options, err = environmentOptions(); err != nil {
			return answer, err
		}
		if namespace := os.Getenv(vault.EnvVaultNamespace); namespace != "" {
			header.Set(vault.NamespaceHeaderName, namespace)
		}
	}
	client, err := storehttp.New(options)
	if err != nil {
		return answer, err
	}
	defer client.CloseIdleConnections()

	body, err = client.Send(ctx, http.MethodPost, server.withoutDefaultPort()+"/v1/"+path, header, string(body))
	if status := storehttp.StatusOf(err); status.Code != 0 && json.Unmarshal(status.Body, &answer) == nil {
		status.Server, status.Message = "the server", strings.Join(answer.Errors, ", ")
		err = status.Err(token, fields["jwt"])
	}
	if err != nil || json.Unmarshal(body, &answer) != nil {
		return vaultAnswer{}, err
	}
	return answer, nil
}

// environmentOptions has the TLS and proxy settings of the VAULT_* variables.
func environmentOptions() (storehttp.Options, error) {
	config := vault.DefaultConfig()
	given, isPlain := config.HttpClient.Transport.(*http.Transport)
	if config.Error != nil || !isPlain {
		return storehttp.Options{}, errors.New("the controller's VAULT_* variables are malformed, or name a file that cannot be read")
	}
	return storehttp.Options{TLS: given.TLSClientConfig, Transport: func(own *http.Transport) http.RoundTripper {
		own.Proxy = given.Proxy
		return own
	}}, nil
}
