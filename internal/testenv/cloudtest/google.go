package cloudtest

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// The project in which Google's machine runs, and that machine's service account.
const (
	MachineProject = "machine-project"
	MachineAccount = "machine@machine-project.iam.gserviceaccount.com"
)

// Google plays the OAuth endpoint, the Security Token Service, the IAM Credentials API and the metadata server.
// An access token is the name of its owner, every JWT is signed with Key, and no account named deleted@ exists.
type Google struct {
	// Service gets every other request.
	Service http.Handler
	// Lifetime is that of an access token in seconds. By default, an hour.
	Lifetime int

	mutex  sync.Mutex
	logins []Login
}

// Login is a request for a token.
type Login struct {
	// Endpoint is oauth, sts, impersonate or metadata.
	Endpoint string
	// Proof is the key's account, the subject token, the caller's token or the metadata path.
	Proof, Audience string
}

// Logins lists the requests for a token so far.
func (g *Google) Logins() []Login {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.logins)
}

func (g *Google) note(login Login) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.logins = append(g.logins, login)
}

// KeyFile is the JSON key of a service account.
func KeyFile(account, tokenURI string) string {
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(Key())})
	file, _ := json.MarshalIndent(Object{"type": "service_account", "client_email": account, "private_key": string(private), "token_uri": tokenURI}, "", "  ")
	return string(file)
}

// Sign makes a JWT of these claims.
func Sign(claims Object) string {
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: Key()}, nil)
	token, _ := jwt.Signed(signer).Claims(claims).Serialize()
	return token
}

// GoogleError answers as Google's APIs do.
func GoogleError(w http.ResponseWriter, code int, status, message string) {
	Answer(w, code, Object{"error": Object{"code": code, "status": status, "message": message}})
}

func (g *Google) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch endpoint := r.Host + r.URL.Path; {
	case endpoint == "oauth2.googleapis.com/token":
		var claims jwt.Claims
		assertion, err := jwt.ParseSigned(r.FormValue("assertion"), []jose.SignatureAlgorithm{jose.RS256})
		if err != nil || assertion.Claims(&Key().PublicKey, &claims) != nil || strings.HasPrefix(claims.Issuer, "deleted@") {
			Answer(w, http.StatusBadRequest, Object{"error": "invalid_grant", "error_description": "Invalid grant: account not found"})
			return
		}
		g.grant(w, Login{Endpoint: "oauth", Proof: claims.Issuer}, claims.Issuer)
	case endpoint == "sts.googleapis.com/v1/token":
		g.grant(w, Login{"sts", r.FormValue("subject_token"), r.FormValue("audience")}, "federated")
	case r.Host == "iamcredentials.googleapis.com":
		g.serveAccount(w, r)
	case r.Header.Get("Metadata-Flavor") == "Google":
		g.serveMetadata(w, r)
	default:
		g.Service.ServeHTTP(w, r)
	}
}

func (g *Google) grant(w http.ResponseWriter, login Login, token string) {
	g.note(login)
	Answer(w, http.StatusOK, Object{"access_token": token, "token_type": "Bearer", "expires_in": cmp.Or(g.Lifetime, 3600)})
}

func (g *Google) serveAccount(w http.ResponseWriter, r *http.Request) {
	account, verb, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/projects/-/serviceAccounts/"), ":")
	var request struct{ Payload string }
	var claims Object
	switch {
	case strings.HasPrefix(account, "deleted@"):
		GoogleError(w, http.StatusNotFound, "NOT_FOUND", "Not found; Gaia id not found for email "+account)
	case verb == "generateAccessToken":
		g.note(Login{Endpoint: "impersonate", Proof: Bearer(r)})
		Answer(w, http.StatusOK, Object{"accessToken": account, "expireTime": time.Now().Add(time.Hour).Format(time.RFC3339)})
	case verb == "signJwt" && Bearer(r) == account && json.NewDecoder(r.Body).Decode(&request) == nil && json.Unmarshal([]byte(request.Payload), &claims) == nil:
		Answer(w, http.StatusOK, Object{"keyId": "1", "signedJwt": Sign(claims)})
	default:
		GoogleError(w, http.StatusForbidden, "PERMISSION_DENIED", "Permission denied on resource (or it may not exist).")
	}
}

func (g *Google) serveMetadata(w http.ResponseWriter, r *http.Request) {
	switch path := strings.TrimPrefix(r.URL.Path, "/computeMetadata/v1/"); {
	case path == "project/project-id":
		_, _ = io.WriteString(w, MachineProject)
	case path == "instance/service-accounts/default/token":
		g.grant(w, Login{Endpoint: "metadata", Proof: path}, MachineAccount)
	case path == "instance/service-accounts/default/identity" && r.FormValue("format") == "full":
		_, _ = io.WriteString(w, Sign(Object{"sub": MachineAccount, "aud": r.FormValue("audience"), "exp": time.Now().Add(time.Hour).Unix()}))
	default:
		http.NotFound(w, r)
	}
}
