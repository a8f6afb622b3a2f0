package onepassword

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const token = "token-" + providertest.Planted

// The types of Connect's OpenAPI description, spelled apart from the provider's own.
type (
	wireVault struct {
		ID   string `json:"id"`
		Name string `json:"name,omitempty"`
	}
	wireItem struct {
		ID       string      `json:"id"`
		Title    string      `json:"title"`
		Category string      `json:"category"`
		Vault    wireVault   `json:"vault"`
		Tags     []string    `json:"tags,omitempty"`
		Fields   []wireField `json:"fields,omitempty"`
		Files    []wireFile  `json:"files,omitempty"`
	}
	wireField struct {
		Label string `json:"label"`
		Value string `json:"value,omitempty"`
	}
	wireFile struct {
		ID          string `json:"id"`
		Name        string `json:"name"`
		ContentPath string `json:"content_path"`
		content     string
	}
	wireError struct {
		Status  int    `json:"status"`
		Message string `json:"message"`
	}
)

var titleFilter = regexp.MustCompile(`^title eq "([^"\\]*)"$`)

// connect serves the reading calls of Connect's API. Fill it before the first request.
type connect struct {
	vaults []wireVault
	items  []wireItem
	ids    int
}

func (c *connect) newID() string {
	c.ids++
	return fmt.Sprintf("id%024d", c.ids)
}

func (c *connect) addVault(name string) string {
	id := c.newID()
	c.vaults = append(c.vaults, wireVault{ID: id, Name: name})
	return id
}

func (c *connect) add(vaultID string, added wireItem) string {
	added.ID, added.Vault.ID = c.newID(), vaultID
	for i := range added.Files {
		file := &added.Files[i]
		file.ID = c.newID()
		file.ContentPath = "/v1/vaults/" + vaultID + "/items/" + added.ID + "/files/" + file.ID + "/content"
	}
	c.items = append(c.items, added)
	return added.ID
}

func login(title string, fields map[string]string, tags ...string) wireItem {
	made := wireItem{Title: title, Category: "LOGIN", Tags: tags}
	for _, label := range slices.Sorted(maps.Keys(fields)) {
		made.Fields = append(made.Fields, wireField{label, fields[label]})
	}
	return made
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, wireError{status, message})
}

func (c *connect) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+token {
		refuse(w, http.StatusUnauthorized, "Invalid token signature")
		return
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/vaults", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, c.vaults) })
	routes.HandleFunc("GET /v1/vaults/{vault}/items", c.list)
	routes.HandleFunc("GET /v1/vaults/{vault}/items/{item}", c.read)
	routes.HandleFunc("GET /v1/vaults/{vault}/items/{item}/files/{file}/content", c.read)
	routes.ServeHTTP(w, r)
}

func (c *connect) list(w http.ResponseWriter, r *http.Request) {
	filter := titleFilter.FindStringSubmatch(r.FormValue("filter"))
	if filter == nil && r.FormValue("filter") != "" {
		refuse(w, http.StatusBadRequest, "Invalid filter")
		return
	}
	summaries := []wireItem{}
	for _, stored := range c.items {
		if stored.Vault.ID == r.PathValue("vault") && (filter == nil || filter[1] == stored.Title) {
			stored.Fields, stored.Files = nil, nil
			summaries = append(summaries, stored)
		}
	}
	answer(w, http.StatusOK, summaries)
}

func (c *connect) read(w http.ResponseWriter, r *http.Request) {
	for _, stored := range c.items {
		if stored.Vault.ID != r.PathValue("vault") || stored.ID != r.PathValue("item") {
			continue
		}
		if r.PathValue("file") == "" {
			answer(w, http.StatusOK, stored)
			return
		}
		for _, file := range stored.Files {
			if file.ID == r.PathValue("file") {
				w.Header().Set("Content-Type", "application/octet-stream")
				_, _ = w.Write([]byte(file.content))
				return
			}
		}
	}
	refuse(w, http.StatusNotFound, "item "+r.PathValue("item")+" not found")
}

// storeConfig is that of a store which searches vaults in the order given.
func storeConfig(address, storedToken string, vaults ...string) providers.Config {
	settings := &v1.OnePasswordProvider{ConnectHost: address, Vaults: map[string]int{}}
	settings.Auth.SecretRef.ConnectTokenSecretRef = v1.SecretKeySelector{Name: "connect", Key: "token"}
	for rank, name := range vaults {
		settings.Vaults[name] = 5 * (rank + 1)
	}
	credentials := providertest.Credentials{Objects: []providers.Object{providertest.Secret("connect", map[string]string{"token": storedToken})}}
	config := credentials.Config(v1.Provider{OnePassword: settings})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}

func (c *connect) open(t *testing.T, vaults ...string) (providers.Client, *providertest.Faults) {
	faults := providertest.NewFaults(t)
	return providertest.Open(t, Provider, storeConfig(faults.Serve(c), token, vaults...)), faults
}
