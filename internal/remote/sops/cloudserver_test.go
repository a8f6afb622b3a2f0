package sops

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	awsKMSHost     = "kms.eu-west-1.amazonaws.com"
	awsSTSHost     = "sts.eu-west-1.amazonaws.com"
	gcpLoginHost   = "oauth2.googleapis.com"
	gcpSTSHost     = "sts.googleapis.com"
	gcpKMSHost     = "cloudkms.googleapis.com"
	azureLoginHost = "login.microsoftonline.com"
	azureVaultHost = "team.vault.azure.net"

	// cloudSecret is the one credential that the clouds accept, and cloudToken what they give for it.
	cloudSecret = "CLOUDSECRET"
	cloudToken  = "CLOUDTOKEN"
)

// clouds plays the key services of three clouds under their real names. Clients reach it through a proxy on loopback
// that connects every host to it, so the SDKs choose their own endpoints and still nothing leaves the machine.
type clouds struct {
	// options and environment lead a Keyring and the sops program here.
	options     Options
	environment []string
	// credentials are the variables that give each SDK an identity, so that none looks for a metadata server.
	credentials []string
	// key and certificate, in PEM, serve the server and any client that needs a pair.
	key, certificate string

	mutex sync.Mutex
	hosts []string
	// dataKeys has each plaintext under its ciphertext and what that is bound to.
	dataKeys map[string]string
	stalled  bool
}

func startClouds(t *testing.T) *clouds {
	t.Helper()
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour),
		DNSNames: []string{awsKMSHost, awsSTSHost, gcpLoginHost, gcpSTSHost, gcpKMSHost, azureLoginHost, azureVaultHost}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	require.NoError(t, err)
	c := &clouds{
		key:         string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		dataKeys:    map[string]string{},
	}

	server := httptest.NewUnstartedServer(c)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.note(r.URL.Hostname())
		if r.Method != http.MethodConnect {
			http.Error(w, "only TLS", http.StatusForbidden)
			return
		}
		assert.NoError(t, tunnel(w, server.Listener.Addr().String()))
	}))
	t.Cleanup(proxy.Close)

	c.options.client = server.Client()
	c.options.client.Transport.(*http.Transport).Proxy = func(r *http.Request) (*url.URL, error) {
		if r.URL.Hostname() == "127.0.0.1" {
			return nil, nil
		}
		return url.Parse(proxy.URL)
	}
	c.credentials = []string{
		"AWS_ACCESS_KEY_ID=" + cloudSecret, "AWS_SECRET_ACCESS_KEY=secret", "AWS_EC2_METADATA_DISABLED=true",
		"GOOGLE_OAUTH_ACCESS_TOKEN=" + cloudToken, "SOPS_GCP_KMS_CLIENT_TYPE=rest", "GCE_METADATA_HOST=" + proxy.Listener.Addr().String(),
		"AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=id", "AZURE_CLIENT_SECRET=" + cloudSecret, "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
	}
	c.environment = slices.Concat(c.credentials, []string{
		"HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + sopstest.WriteFile(t, "ca.pem", c.certificate),
	})
	return c
}

func tunnel(w http.ResponseWriter, address string) error {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	// Either side may hang up at any time.
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
	return err
}

func (c *clouds) note(host string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.hosts = append(c.hosts, host)
}

// called gives the hosts that clients asked for since the last call.
func (c *clouds) called() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	hosts := slices.Compact(slices.Sorted(slices.Values(c.hosts)))
	c.hosts = nil
	return hosts
}

func (c *clouds) stall() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stalled = true
}

// cloudRequest has the fields of all three services, whose names differ only in case.
type cloudRequest struct {
	KeyID, Plaintext, Ciphertext, CiphertextBlob, Value string
	EncryptionContext                                   map[string]string
}

func (c *clouds) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mutex.Lock()
	if c.stalled {
		c.mutex.Unlock()
		<-r.Context().Done()
		return
	}
	defer c.mutex.Unlock()

	// A body is one of the two, and the other stays empty.
	var request cloudRequest
	_ = json.Unmarshal(body, &request)
	form, _ := url.ParseQuery(string(body))

	w.Header().Set("Content-Type", "application/json")
	var status int
	var answer string
	switch {
	case r.Host == gcpLoginHost || r.Host == gcpSTSHost || r.Host == azureLoginHost:
		status, answer = c.login(r, form)
	case strings.HasPrefix(r.URL.Path, "/v1/projects/"):
		status, answer = c.gcp(r, request)
	case r.Host == azureVaultHost:
		w.Header().Set("WWW-Authenticate", `Bearer authorization="https://`+azureLoginHost+`/tenant", resource="https://vault.azure.net"`)
		status, answer = c.azure(r, request)
	default:
		status, answer = c.aws(r, request, form)
	}
	w.WriteHeader(status)
	fmt.Fprint(w, answer)
}

func (c *clouds) seal(binding, plaintext string) string {
	ciphertext := rand.Text()[:24]
	c.dataKeys[binding+ciphertext] = plaintext
	return ciphertext
}

func (c *clouds) aws(r *http.Request, request cloudRequest, form url.Values) (int, string) {
	binding := fmt.Sprint(request.KeyID, request.EncryptionContext, r.Header.Get("X-Amz-Security-Token"))
	switch {
	case form.Get("WebIdentityToken") == accountToken:
		return http.StatusOK, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>` + cloudSecret + `</AccessKeyId>
			<SecretAccessKey>secret</SecretAccessKey><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+cloudSecret+"/"):
		return http.StatusBadRequest, fmt.Sprintf(`{"__type": "UnrecognizedClientException", "message": %q}`, fmt.Sprint(r.Header))
	case form.Get("Action") == "AssumeRole":
		return http.StatusOK, fmt.Sprintf(`<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId>
			<SecretAccessKey>secret</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`, cloudSecret, form.Get("RoleArn"))
	case r.Header.Get("X-Amz-Target") == "TrentService.Encrypt":
		return http.StatusOK, fmt.Sprintf(`{"CiphertextBlob": %q}`, c.seal(binding, request.Plaintext))
	case c.dataKeys[binding+request.CiphertextBlob] == "":
		return http.StatusBadRequest, `{"__type": "InvalidCiphertextException"}`
	}
	return http.StatusOK, fmt.Sprintf(`{"Plaintext": %q}`, c.dataKeys[binding+request.CiphertextBlob])
}

func (c *clouds) gcp(r *http.Request, request cloudRequest) (int, string) {
	key, operation, _ := strings.Cut(r.URL.Path, ":")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+cloudToken:
		return http.StatusUnauthorized, `{"error": {"code": 401, "message": "Request had invalid authentication credentials."}}`
	case operation == "encrypt":
		return http.StatusOK, fmt.Sprintf(`{"ciphertext": %q}`, c.seal(key, request.Plaintext))
	case c.dataKeys[key+request.Ciphertext] == "":
		return http.StatusBadRequest, `{"error": {"code": 400, "message": "Decryption failed."}}`
	}
	return http.StatusOK, fmt.Sprintf(`{"plaintext": %q}`, c.dataKeys[key+request.Ciphertext])
}

func (c *clouds) azure(r *http.Request, request cloudRequest) (int, string) {
	key, encrypting := strings.CutSuffix(strings.TrimSuffix(r.URL.Path, "/decrypt"), "/encrypt")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+cloudToken:
		return http.StatusUnauthorized, `{"error": {"code": "Unauthorized"}}`
	case encrypting:
		return http.StatusOK, fmt.Sprintf(`{"value": %q}`, c.seal(key, request.Value))
	case c.dataKeys[key+request.Value] == "":
		return http.StatusNotFound, `{"error": {"code": "KeyNotFound"}}`
	}
	return http.StatusOK, fmt.Sprintf(`{"value": %q}`, c.dataKeys[key+request.Value])
}

// login takes the secret itself, or an assertion whose claims hold it. It checks no signature.
func (c *clouds) login(r *http.Request, form url.Values) (int, string) {
	const tenant = "https://" + azureLoginHost + "/tenant"
	if r.Method == http.MethodGet {
		return http.StatusOK, fmt.Sprintf(`{"tenant_discovery_endpoint": "%[1]s/v2.0/.well-known/openid-configuration",
			"authorization_endpoint": "%[1]s/oauth2/v2.0/authorize", "token_endpoint": "%[1]s/oauth2/v2.0/token", "issuer": "%[1]s/v2.0"}`, tenant)
	}
	proof := form.Get("client_secret")
	if parts := strings.Split(form.Get("assertion")+form.Get("subject_token")+form.Get("client_assertion"), "."); len(parts) == 3 {
		claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
		proof = string(claims)
	}
	if !strings.Contains(proof, cloudSecret) {
		return http.StatusUnauthorized, `{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided."}`
	}
	return http.StatusOK, `{"access_token": "` + cloudToken + `", "token_type": "Bearer", "expires_in": 3600}`
}
