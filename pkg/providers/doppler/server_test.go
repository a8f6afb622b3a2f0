package doppler

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type object = map[string]any

// server is the config prd of the project shop, after Doppler's OpenAPI description. It may not show the secret RESTRICTED.
type server struct {
	mutex   sync.Mutex
	secrets map[string]string
}

func newServer() *server { return &server{secrets: map[string]string{}} }

func (s *server) put(name, value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.secrets[name] = value
}

func (s *server) get(name string) (string, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	value, found := s.secrets[name]
	return value, found
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	code, answer := s.answer(r)
	if text, isText := answer.(string); isText && code == http.StatusOK {
		fmt.Fprint(w, text)
		return
	} else if isText {
		answer = object{"messages": []string{text}, "success": false}
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *server) answer(r *http.Request) (int, any) {
	var body struct {
		Identity, Token, Project, Config string
		Changes                          []struct {
			Name                               string
			OriginalName, OriginalValue, Value *string
			ShouldDelete                       bool
		} `json:"change_requests"`
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	query, route := r.URL.Query(), r.Method+" "+strings.TrimPrefix(r.URL.Path, "/v3/configs/config")
	switch {
	case route == "POST /v3/auth/oidc" && body.Identity == "id" && body.Token == "jwt":
		return http.StatusOK, object{"success": true, "token": "dp.st.test", "expires_at": time.Now().Add(time.Hour)}
	case r.Header.Get("Authorization") != "Bearer dp.st.test":
		return http.StatusUnauthorized, "Invalid Auth token"
	case body.Project+query.Get("project") != "shop" || body.Config+query.Get("config") != "prd":
		return http.StatusNotFound, "Could not find requested config"
	case route == "GET /secrets/names":
		return http.StatusOK, object{"names": slices.Collect(maps.Keys(s.secrets))}
	case route == "GET /secrets":
		listed := object{}
		for name, value := range s.secrets {
			listed[name] = object{"raw": value, "computed": strings.ReplaceAll(value, "${A}", "expanded")}
		}
		return http.StatusOK, object{"secrets": listed}
	case route == "GET /secrets/download":
		return s.download(query.Get("secrets"), query.Get("name_transformer"), query.Get("format"))
	case route != "POST /secrets" || len(body.Changes) != 1:
		return http.StatusNotFound, "no such route"
	}
	change := body.Changes[0]
	switch value, exists := s.secrets[change.Name]; {
	case exists != (change.OriginalName != nil) || change.OriginalValue != nil && *change.OriginalValue != value:
		return http.StatusBadRequest, "not as expected: " + value
	case change.ShouldDelete:
		delete(s.secrets, change.Name)
	case len(*change.Value) > 1000:
		return http.StatusBadRequest, "too long: " + (*change.Value)[:100]
	default:
		s.secrets[change.Name] = *change.Value
	}
	return http.StatusOK, object{"success": true}
}

func (s *server) download(only, transformer, format string) (int, any) {
	values, file := map[string]string{}, ""
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		value := s.secrets[name]
		if only != "" && name != only {
			continue
		} else if name == "RESTRICTED" {
			return http.StatusForbidden, "restricted"
		} else if transformer == "lower-snake" {
			name = strings.ToLower(name)
		}
		values[name], file = value, file+fmt.Sprintf("%s=%q\n", name, value)
	}
	if format == "env" {
		return http.StatusOK, file
	}
	return http.StatusOK, values
}

func (s *server) config(t *testing.T, faults *providertest.Faults) providers.Config {
	t.Setenv("DOPPLER_BASE_URL", faults.Serve(s))
	config := providertest.Credentials{
		Objects: []providers.Object{providertest.Secret("login", map[string]string{"dopplerToken": "dp.st.test\n"})},
	}.Config(v1.Provider{Doppler: &v1.DopplerProvider{
		Project: "shop", Config: "prd", Auth: v1.DopplerAuth{SecretRef: &v1.DopplerAuthSecretRef{DopplerToken: v1.SecretKeySelector{Name: "login"}}},
	}})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}
