package infisical

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type object = map[string]any

// server is the environment prod of the project shop, after Infisical's routes and errors. Every folder imports imported.
type server struct {
	mutex sync.Mutex
	// secrets are by their whole paths.
	secrets, imported map[string]string
	// logins has the body of each, with its path under "at".
	logins []object
	tokens map[string]bool
}

func newServer() *server {
	return &server{secrets: map[string]string{}, imported: map[string]string{}, tokens: map[string]bool{"Bearer static": true}}
}

func (s *server) putEntry(_ *testing.T, entry providertest.Entry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.secrets["/"+entry.Name] = entry.JSON()
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	answer := s.answer(r)
	if code, failed := answer["statusCode"].(int); failed {
		w.WriteHeader(code)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func failure(code int, name, message string) object {
	return object{"statusCode": code, "error": name, "message": message}
}

func (s *server) answer(r *http.Request) object {
	var body object
	_ = json.NewDecoder(r.Body).Decode(&body)
	query, route := r.URL.Query(), strings.TrimPrefix(r.URL.Path, "/api")
	show := func(at, value string) object {
		if query.Get("expandSecretReferences") == "true" {
			value = strings.ReplaceAll(value, "${A}", "expanded")
		}
		return object{"id": at, "secretKey": path.Base(at), "secretPath": path.Dir(at), "secretValue": value, "secretValueHidden": path.Base(at) == "HIDDEN"}
	}
	switch {
	case strings.HasSuffix(route, "-auth/login"):
		body["at"] = path.Base(path.Dir(route))
		if s.logins = append(s.logins, body); body["clientSecret"] == "wrong" {
			return failure(http.StatusUnauthorized, "UnauthorizedError", "Invalid credentials")
		}
		token := fmt.Sprint("token-", len(s.logins))
		s.tokens["Bearer "+token] = true
		return object{"accessToken": token, "expiresIn": 3600}
	case route == "/v1/auth/token/revoke":
		delete(s.tokens, fmt.Sprint("Bearer ", body["accessToken"]))
		return object{}
	case !s.tokens[r.Header.Get("Authorization")]:
		return failure(http.StatusForbidden, "TokenError", "Your token has expired. Please re-authenticate.")
	case route == "/v1/workspace/slug/shop":
		return object{"id": "shop-id"}
	case !strings.HasPrefix(route, secretsPath):
		return failure(http.StatusNotFound, "Not Found", "Route "+route+" not found")
	case r.Method != http.MethodGet && body["workspaceId"] == "shop-id" && body["environment"] == "prod":
		return s.write(r.Method, path.Join(body["secretPath"].(string), path.Base(route)), body["secretValue"])
	case query.Get("workspaceSlug") != "shop" || query.Get("environment") != "prod":
		return failure(http.StatusNotFound, "NotFound", "Project with slug 'x' not found")
	case route == secretsPath:
		own, imported, folder := []object{}, []object{}, query.Get("secretPath")
		for _, at := range slices.Sorted(maps.Keys(s.secrets)) {
			if path.Dir(at) == folder || query.Get("recursive") == "true" && strings.HasPrefix(at, folder) {
				own = append(own, show(at, s.secrets[at]))
			}
		}
		for name, value := range s.imported {
			imported = append(imported, show("/shared/"+name, value))
		}
		return object{"secrets": own, "imports": []object{{"secrets": imported}}}
	}
	at := path.Join(query.Get("secretPath"), path.Base(route))
	value, found := s.secrets[at]
	if !found && query.Get("include_imports") == "true" {
		value, found = s.imported[path.Base(at)]
	}
	if !found {
		return failure(http.StatusNotFound, "NotFound", "Secret with name '"+path.Base(at)+"' not found")
	}
	return object{"secret": show(at, value)}
}

func (s *server) write(method, at string, value any) object {
	switch _, exists := s.secrets[at]; {
	case path.Base(at) == "GUARDED":
		return object{"approval": object{"id": "1"}}
	case exists && method == http.MethodPost:
		return failure(http.StatusBadRequest, "BadRequest", "Secret already exists")
	case !exists && method != http.MethodPost:
		return failure(http.StatusNotFound, "NotFound", "Secret with name '"+path.Base(at)+"' not found")
	case method == http.MethodDelete:
		delete(s.secrets, at)
	default:
		s.secrets[at] = value.(string)
	}
	return object{"secret": object{"id": at}}
}

// setup is a store that a test adjusts and then opens.
type setup struct {
	v1.InfisicalProvider
	credentials providertest.Credentials
}

func (s *server) setup(faults *providertest.Faults) *setup {
	store := &setup{}
	store.HostAPI, store.SecretsScope = faults.Serve(s), v1.InfisicalScope{ProjectSlug: "shop", EnvironmentSlug: "prod"}
	store.Auth.Universal = &v1.InfisicalUniversalAuth{ClientID: store.secret("id"), ClientSecret: store.secret("secret\n")}
	return store
}

func (s *setup) secret(value string) v1.SecretKeySelector {
	name := fmt.Sprint("secret-", len(s.credentials.Objects))
	s.credentials.Objects = append(s.credentials.Objects, providertest.Secret(name, map[string]string{"value": value}))
	return v1.SecretKeySelector{Name: name, Key: "value"}
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{Infisical: &s.InfisicalProvider})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}

func (s *setup) open(t *testing.T) providers.Client {
	return providertest.Open(t, Provider, s.config())
}

func (s *server) config(_ *testing.T, faults *providertest.Faults) providers.Config {
	return s.setup(faults).config()
}
