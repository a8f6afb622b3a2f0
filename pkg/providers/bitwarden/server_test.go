package bitwarden

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const organization, project = "aaaaaaaa-0000-0000-0000-000000000000", "bbbbbbbb-0000-0000-0000-000000000000"

type stored struct {
	ID        string `json:"id"`
	Key       string `json:"key"`
	Value     string `json:"value,omitempty"`
	Note      string `json:"note,omitempty"`
	ProjectID string `json:"projectId,omitempty"`
}

// server follows the routes and errors of bitwarden-sdk-server.
type server struct {
	mutex   sync.Mutex
	secrets []stored
	made    int
}

func (s *server) add(secret stored) stored {
	s.made++
	secret.ID, secret.ProjectID = cmp.Or(secret.ID, fmt.Sprintf("cccccccc-0000-0000-0000-%012d", s.made)), cmp.Or(secret.ProjectID, project)
	s.secrets = append(s.secrets, secret)
	return secret
}

func (s *server) index(name string) int {
	return slices.IndexFunc(s.secrets, func(secret stored) bool { return secret.ID == name || secret.Key == name })
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if r.Header.Get("Warden-Access-Token") != "0.token" || r.Header.Get("Warden-Api-Url") != "https://api.bitwarden.com" {
		http.Error(w, `failed to login to bitwarden using access token: API error: Received error message from server: [400 Bad Request] {"error":"invalid_client"}`, http.StatusBadRequest)
	} else if answer := s.answer(r); answer == nil {
		http.Error(w, "failed to get secret: API error: Received error message from server: [404 Not Found] "+providertest.Planted, http.StatusBadRequest)
	} else {
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (s *server) answer(r *http.Request) any {
	var body struct {
		stored
		OrganizationID  string
		IDs, ProjectIDs []string
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	data, i := []stored{}, s.index(body.ID)
	isPlaced := body.OrganizationID == organization && slices.Equal(body.ProjectIDs, []string{project})
	switch route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/rest/api/1"); {
	case route == "GET /secret" && i >= 0:
		return s.secrets[i]
	case route == "POST /secret" && isPlaced:
		return s.add(body.stored)
	case route == "PUT /secret" && isPlaced && i >= 0:
		body.ProjectID = project
		s.secrets[i] = body.stored
		return body.stored
	case route == "GET /secrets" && body.OrganizationID == organization:
		for _, secret := range s.secrets {
			data = append(data, stored{ID: secret.ID, Key: secret.Key})
		}
	case route == "GET /secrets-by-ids":
		data = slices.DeleteFunc(slices.Clone(s.secrets), func(secret stored) bool { return !slices.Contains(body.IDs, secret.ID) })
	case route == "DELETE /secret" && s.index(body.IDs[0]) >= 0:
		s.secrets, data = slices.DeleteFunc(s.secrets, func(secret stored) bool { return secret.ID == body.IDs[0] }), []stored{{ID: body.IDs[0]}}
	default:
		return nil
	}
	return map[string][]stored{"data": data}
}

func (s *server) config(t *testing.T, faults *providertest.Faults) providers.Config {
	listener := httptest.NewTLSServer(faults.Wrap(s))
	t.Cleanup(listener.Close)
	config := providertest.Credentials{
		Objects: []providers.Object{providertest.Secret("login", map[string]string{"token": "0.token\n", "old": "0.old"})},
	}.Config(v1.Provider{Bitwarden: &v1.BitwardenProvider{
		BitwardenServerSDKURL: listener.URL, OrganizationID: organization, ProjectID: project,
		CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})),
		Auth:     v1.BitwardenAuth{SecretRef: v1.BitwardenAuthSecretRef{Credentials: v1.SecretKeySelector{Name: "login", Key: "token"}}},
	}})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}
