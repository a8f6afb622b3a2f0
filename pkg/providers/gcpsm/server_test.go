package gcpsm

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	reader         = "reader@team.iam.gserviceaccount.com"
	serverPageSize = 10
	// A version with one of these values is in that state.
	disabled, destroyed = "DISABLED", "DESTROYED"
)

type object = cloudtest.Object

type secret struct {
	versions            []string
	labels, annotations map[string]string
}

// manager plays the REST API of Secret Manager v1, with the same secrets in every project but "gone".
type manager map[string]secret

var resource = regexp.MustCompile(`^/v1/projects/([^/]+)(?:/locations/[^/]+)?/secrets(?:/([^/]+)(/versions(?:/([^/]+):access)?)?)?$`)

func (m manager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parts := resource.FindStringSubmatch(r.URL.Path)
	if parts == nil || !strings.HasPrefix(r.Host, "secretmanager.") {
		http.NotFound(w, r)
		return
	}
	name := "projects/123/secrets/" + parts[2]
	stored, found := m[parts[2]]
	switch {
	case cloudtest.Bearer(r) == "":
		cloudtest.GoogleError(w, http.StatusUnauthorized, "UNAUTHENTICATED", "Request is missing required authentication credential.")
	case parts[1] == "gone":
		cloudtest.GoogleError(w, http.StatusNotFound, "NOT_FOUND", "Project 'projects/gone' not found or deleted.")
	case parts[2] == "":
		m.list(w, r)
	case !found || parts[4] != "" && len(stored.versions) == 0:
		cloudtest.GoogleError(w, http.StatusNotFound, "NOT_FOUND", "Secret ["+name+"] not found or has no versions.")
	case parts[3] == "":
		cloudtest.Answer(w, http.StatusOK, object{"name": name, "labels": stored.labels, "annotations": stored.annotations})
	case parts[4] == "":
		var versions []object
		for i, value := range slices.Backward(stored.versions) {
			if r.FormValue("filter") != "state:ENABLED" || value != disabled && value != destroyed {
				versions = append(versions, object{"name": fmt.Sprint(name, "/versions/", i+1)})
			}
		}
		cloudtest.Answer(w, http.StatusOK, object{"versions": versions})
	default:
		stored.access(w, name+"/versions/"+parts[4], parts[4])
	}
}

func (s secret) access(w http.ResponseWriter, name, version string) {
	number, _ := strconv.Atoi(version)
	if version == "latest" {
		number = len(s.versions)
		name = path.Join(path.Dir(name), strconv.Itoa(number))
	}
	if number < 1 || number > len(s.versions) {
		cloudtest.GoogleError(w, http.StatusNotFound, "NOT_FOUND", "Secret Version ["+name+"] not found.")
		return
	}
	value := s.versions[number-1]
	if value == disabled || value == destroyed {
		cloudtest.GoogleError(w, http.StatusBadRequest, "FAILED_PRECONDITION", "Secret Version ["+name+"] is in "+value+" state.")
		return
	}
	sum := crc32.Checksum([]byte(value), crc32.MakeTable(crc32.Castagnoli))
	cloudtest.Answer(w, http.StatusOK, object{"name": name, "payload": object{"data": []byte(value), "dataCrc32c": fmt.Sprint(sum)}})
}

func (m manager) list(w http.ResponseWriter, r *http.Request) {
	start, _ := strconv.Atoi(r.FormValue("pageToken"))
	names, next := slices.Sorted(maps.Keys(m))[start:], ""
	if len(names) > serverPageSize {
		names, next = names[:serverPageSize], strconv.Itoa(start+serverPageSize)
	}
	var page []object
	for _, name := range names {
		page = append(page, object{"name": "projects/123/secrets/" + name, "labels": m[name].labels})
	}
	cloudtest.Answer(w, http.StatusOK, object{"secrets": page, "nextPageToken": next})
}

var samples = manager{
	"app-db": {versions: []string{"first", `{"user": "admin", "tls": {"mode": "full"}}`},
		labels: map[string]string{"team": "a"}, annotations: map[string]string{"example.com/owner": "ann"}},
	"app-empty": {labels: map[string]string{"team": "a"}},
	"greeting":  {versions: []string{"hello"}, labels: map[string]string{"team": "a"}},
	"retired":   {versions: []string{"old", "newer", destroyed, disabled}},
	"wiped":     {versions: []string{destroyed}},
}

// setup is a store that a test adjusts and then opens. At first it logs in with a key.
type setup struct {
	v1.GCPSMProvider
	t           *testing.T
	google      *cloudtest.Google
	faults      *providertest.Faults
	credentials providertest.Credentials
	clusterWide bool
}

func newSetup(t *testing.T) *setup { return newSetupBehind(t, providertest.NewFaults(t), samples) }

func newSetupBehind(t *testing.T, faults *providertest.Faults, secrets manager) *setup {
	s := &setup{t: t, faults: faults, google: &cloudtest.Google{Service: secrets}}
	cloudtest.Route(t, faults.Wrap(s.google))
	s.ProjectID = "team"
	s.useKey(cloudtest.KeyFile(reader, "https://elsewhere.example/token"))
	return s
}

func (s *setup) useKey(file string) {
	s.credentials.Objects = []providers.Object{providertest.Secret("key", map[string]string{"file": file})}
	s.Auth = v1.GCPAuth{SecretRef: &v1.GCPKeyAuth{SecretAccessKeySecretRef: v1.SecretKeySelector{Name: "key", Key: "file"}}}
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{GCPSM: &s.GCPSMProvider})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	if s.clusterWide {
		config.Store = v1.ObjectReference{Kind: v1.ClusterSecretStoreKind, Name: "store"}
	}
	return config
}

func (s *setup) open() providers.Client {
	s.t.Helper()
	client := providertest.Open(s.t, Provider, s.config())
	require.Empty(s.t, s.faults.Requests(), "opening sends no request")
	return client
}

// refusal gives the error of opening the store.
func (s *setup) refusal() error {
	s.t.Helper()
	_, err := Provider.Open(s.t.Context(), s.config())
	require.ErrorContains(s.t, err, settingsPath)
	require.Empty(s.t, s.faults.Requests())
	return err
}

// greet reads a secret, and gives the request that did.
func (s *setup) greet(client providers.Client) providertest.Request {
	s.t.Helper()
	value, err := client.Get(s.t.Context(), providers.Ref{Key: "greeting"})
	require.NoError(s.t, err)
	require.Equal(s.t, "hello", string(value))
	requests := s.faults.Requests()
	return requests[len(requests)-1]
}
