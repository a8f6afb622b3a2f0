package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/vault/api"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// access is all that it takes to reach Vault and log in.
type access struct {
	settings *v1.VaultProvider
	// field is the spec path of settings, for errors.
	field       string
	http        storehttp.Options
	credentials providers.Credentials
	// store names the store and its identity. It is empty for a generator.
	store string
	// tokenVariable, if set, is tried before VAULT_TOKEN.
	tokenVariable string
}

// connection sends requests to one Vault.
type connection struct {
	field string
	http  storehttp.Client
	// The two differ only in their namespace.
	secrets, auth *api.Client
}

type request struct {
	// method is GET unless set.
	method string
	// path is what follows /v1/. It is plain text: nothing in it is read as an escape, a query or a fragment.
	path  string
	query url.Values
	body  any
	// inAuthNamespace sends the request to the namespace of the login.
	inAuthNamespace bool
	// private lists the credentials in body, which an error must not repeat.
	private []string
	// changes marks a write. The login before it is none.
	changes bool
}

func connect(ctx context.Context, access access, login loginMethod) (*connection, error) {
	settings := access.settings
	address := strings.TrimSpace(settings.Server)
	// The address may hold a password, so the error does not quote it. The SDK would also dial unix:// sockets.
	if server, err := url.Parse(address); err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" {
		return nil, fmt.Errorf("%s.server: must be a URL such as https://vault.example.com:8200", access.field)
	}
	// 412 comes from a replica that has not caught up.
	access.http.Temporary = func(answer *storehttp.StatusError) bool { return answer.Code == http.StatusPreconditionFailed }
	access.http.KeepUserAgent = true
	var err error
	if access.http.TLS, err = newTLSConfig(ctx, access, login); err != nil {
		return nil, fmt.Errorf("%s.%w", access.field, err)
	}
	httpClient, err := storehttp.New(access.http)
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(&api.Config{
		Address:    address,
		HttpClient: httpClient.Client,
		// The SDK would follow a redirect to any host, with the token.
		DisableRedirects: true,
		ReadYourWrites:   settings.ReadYourWrites,
	})
	if err != nil {
		// The SDK's error could quote a variable.
		return nil, errors.New("a VAULT_* variable in the controller's environment is not valid")
	}
	client.ClearToken()
	client.SetWrappingLookupFunc(func(string, string) string { return "" })
	if err := setHeaders(client, access); err != nil {
		return nil, fmt.Errorf("%s.%w", access.field, err)
	}

	connection := &connection{field: access.field, http: httpClient, secrets: client, auth: client}
	if settings.Auth != nil && settings.Auth.Namespace != nil {
		connection.auth = client.WithNamespace(*settings.Auth.Namespace)
	}
	return connection, nil
}

func setHeaders(client *api.Client, access access) error {
	headers := http.Header{api.RequestHeaderName: {"true"}}
	if access.credentials.Ambient() == nil {
		// These come from VAULT_HEADERS and VAULT_NAMESPACE.
		headers = client.Headers()
	}
	for name, value := range access.settings.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers[%q]: is not a valid HTTP header", name)
		}
		headers.Set(name, value)
	}
	if access.settings.Namespace != "" {
		headers.Set(api.NamespaceHeaderName, access.settings.Namespace)
	}
	// A Vault that does not allow forwarding refuses every request with this header, so it is sent only where it can matter.
	if access.settings.ReadYourWrites && access.settings.ForwardInconsistent {
		headers.Set(api.HeaderInconsistent, "forward-active-node")
	}
	client.SetHeaders(headers)
	return nil
}

// send gives the body of a successful answer. Any other answer is a *storehttp.StatusError.
func (c *connection) send(ctx context.Context, token string, request request) ([]byte, error) {
	if err := checkPath(request.path); err != nil {
		return nil, err
	}
	if request.changes {
		ctx = storehttp.AsWrite(ctx)
	}
	client := c.secrets
	if request.inAuthNamespace {
		client = c.auth
	}
	outgoing := client.NewRequest(request.method, "/v1/"+request.path)
	outgoing.ClientToken, outgoing.Params = token, request.query
	if request.body != nil {
		if err := outgoing.SetJSONBody(request.body); err != nil {
			return nil, err
		}
	}

	//nolint:staticcheck // Logical() takes no token for one request, and reads a missing mount as a missing secret.
	response, err := client.RawRequestWithContext(ctx, outgoing)
	if response == nil {
		return nil, c.connectionFailure(storehttp.Cause(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, statusError(response.StatusCode, body).Err(append([]string{token}, request.private...)...)
	}
	if err == nil && response.StatusCode != http.StatusNoContent && !isAnswer(request, body) {
		// Vault leads every unknown path to its UI, which answers 200.
		return nil, fmt.Errorf("%s.server: %w; give Vault's address without /ui or /v1", c.field, errUnreadable)
	}
	return body, err
}

func isAnswer(request request, body []byte) bool {
	// Nothing else reads the answer to a health check.
	return json.Valid(body) && (request.path != lookupSelf.path || gjson.GetBytes(body, "data").IsObject())
}
