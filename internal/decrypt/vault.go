package decrypt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/hcvault"
	vault "github.com/hashicorp/vault/api"
)

var (
	vaultToken = regexp.MustCompile(`^[!-~]+$`)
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

func parseVaultToken(text []byte) (string, error) {
	if text = bytes.TrimSpace(text); !vaultToken.Match(text) {
		return "", errors.New("must hold a token and nothing else")
	}
	return string(text), nil
}

func (k *Keyring) vaultKey(key *hcvault.MasterKey) masterKey {
	held := k.vaultToken != ""
	address, err := ParseVaultAddress(key.VaultAddress)
	if err != nil {
		// It could hold a password.
		key.VaultAddress = "(a malformed address)"
	}
	return masterKey{name: "Vault key " + key.ToString(), entry: vaultEntry, held: held, remote: true,
		open: func(ctx context.Context) ([]byte, error) {
			switch {
			case err != nil || !slices.Contains(k.options.VaultAddresses, address):
				return nil, errors.New("its address is not in " + cmp.Or(k.options.VaultAddressesName, "vaultAddresses"))
			case !transitMount.MatchString(key.EnginePath) || !transitName.MatchString(key.KeyName):
				return nil, errors.New("its path is not that of a transit key")
			case held:
				return k.openTransit(ctx, key)
			}
			return k.openAmbientTransit(ctx, key)
		}}
}

func (k *Keyring) openAmbientTransit(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	// This client has the environment's TLS settings. Unchecked, Vault's would take the token along a redirect to any host.
	client := vault.DefaultConfig().HttpClient
	client.CheckRedirect = k.client.CheckRedirect
	defer client.CloseIdleConnections()
	hcvault.NewHTTPClient(client).ApplyToMasterKey(key)
	dataKey, err := key.DecryptContext(ctx)
	if refusal, refused := errors.AsType[*vault.ResponseError](err); refused {
		return nil, fmt.Errorf("the server answered %d to the process's own token", refusal.StatusCode)
	}
	return dataKey, cmp.Or(errors.Unwrap(err), err)
}

// openTransit does without Vault's client, which takes headers, a namespace and even another address from the environment.
func (k *Keyring) openTransit(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	body, err := json.Marshal(map[string]string{"ciphertext": key.EncryptedKey})
	if err != nil {
		return nil, err
	}
	endpoint := strings.TrimRight(key.VaultAddress, "/") + "/v1/" + key.EnginePath + "/decrypt/" + key.KeyName
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Vault-Request", "true")
	request.Header.Set("X-Vault-Token", k.vaultToken)
	response, err := k.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()

	var answer struct {
		Errors []string
		Data   struct{ Plaintext []byte }
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	switch {
	case response.StatusCode != http.StatusOK:
		causes := strings.ReplaceAll(strings.Join(answer.Errors, ", "), k.vaultToken, "(the token)")
		return nil, fmt.Errorf("the server answered %d: %s", response.StatusCode, cmp.Or(causes, http.StatusText(response.StatusCode)))
	case err != nil || len(answer.Data.Plaintext) == 0:
		return nil, errors.New("the answer is not that of a transit engine")
	}
	return answer.Data.Plaintext, nil
}
