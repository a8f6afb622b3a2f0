package gcpsm

import (
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type texts = map[string]string

// writable adds the calls that change a secret. It parses them by the API's own protocol buffers.
type writable struct {
	manager
	mutex   sync.Mutex
	etags   map[string]int
	created *secretmanagerpb.Secret
}

func newWritable() *writable { return &writable{manager: manager{}, etags: map[string]int{}} }

func (m *writable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	_, id, _ := strings.Cut(r.URL.Path, "/secrets/")
	id, addsVersion := strings.CutSuffix(id+r.URL.Query().Get("secretId"), ":addVersion")
	stored, found := m.manager[id]
	etag := fmt.Sprintf(`"%d"`, m.etags[id])
	body, _ := io.ReadAll(r.Body)
	sent, version := &secretmanagerpb.Secret{Etag: r.URL.Query().Get("etag")}, &secretmanagerpb.AddSecretVersionRequest{}
	switch creates := r.Method == http.MethodPost && !addsVersion; {
	case r.Method == http.MethodGet && found:
	case r.Method == http.MethodGet || !found && !creates:
		m.manager.ServeHTTP(w, r)
		return
	case addsVersion:
		err := protojson.Unmarshal(body, version)
		data := version.GetPayload().GetData()
		if err != nil || strings.HasPrefix(string(data), "refuse") || version.GetPayload().GetDataCrc32C() != int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))) {
			cloudtest.GoogleError(w, http.StatusBadRequest, "INVALID_ARGUMENT", "Invalid payload: "+string(data))
			return
		}
		stored.versions = append(stored.versions, string(data))
		m.manager[id] = stored
	case len(body) > 0 && protojson.Unmarshal(body, sent) != nil, creates && strings.Contains(r.URL.Path, "/locations/") == (sent.GetReplication() != nil):
		cloudtest.GoogleError(w, http.StatusBadRequest, "INVALID_ARGUMENT", "Invalid secret.")
		return
	case creates && found:
		cloudtest.GoogleError(w, http.StatusConflict, "ALREADY_EXISTS", "Secret ["+id+"] already exists.")
		return
	case sent.GetEtag() != "" && sent.GetEtag() != etag:
		cloudtest.GoogleError(w, http.StatusBadRequest, "FAILED_PRECONDITION", "The etag provided in the request does not match the resource's current etag.")
		return
	case r.Method == http.MethodDelete:
		delete(m.manager, id)
	default:
		stored.labels, stored.annotations = sent.GetLabels(), sent.GetAnnotations()
		m.manager[id], m.created = stored, sent
		m.etags[id]++
	}
	cloudtest.Answer(w, http.StatusOK, object{"name": "projects/123/secrets/" + id, "labels": stored.labels, "annotations": stored.annotations, "etag": etag})
}

func (m *writable) behind(t *testing.T, faults *providertest.Faults) *setup {
	s := newSetupBehind(t, faults, nil)
	s.google.Service = m
	return s
}

func isWrite(request providertest.Request) bool {
	return request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/secrets")
}

func TestWriteContract(t *testing.T) {
	server := newWritable()
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return server.behind(t, faults).config()
		},
		Put: func(_ *testing.T, entry providertest.Entry) {
			server.manager[entry.Name] = secret{versions: []string{entry.JSON()}, labels: server.manager[entry.Name].labels, annotations: server.manager[entry.Name].annotations}
		},
		Read: func(t *testing.T, name string) texts {
			if versions := server.manager[name].versions; versions != nil {
				return providertest.Fields(t, []byte(versions[len(versions)-1]))
			}
			return nil
		},
	}.Run(t)
}

// pushTo gives a function that pushes one key to the secret "app".
func pushTo(s *setup) (*providertest.Pusher, func(property, value, spec string) error) {
	pusher := providertest.NewPusher(s.t, s.open())
	return pusher, func(property, value, spec string) error {
		return pusher.Push(pusher.Item(providers.Destination{Key: "app", Property: property, SourceKey: "key", Metadata: providertest.Metadata(spec)}, texts{"key": value}))
	}
}

func TestLabelsAndAnnotations(t *testing.T) {
	for policy, want := range map[string]secret{
		"":        {labels: texts{"team": "b", "foreign": "x"}, annotations: texts{"note": "new", "foreign": "x"}},
		"Merge":   {labels: texts{"team": "a", "foreign": "x"}, annotations: texts{"note": "new", "foreign": "x"}},
		"Replace": {labels: texts{"team": "b"}, annotations: texts{"note": "new"}},
	} {
		server := newWritable()
		server.manager["app"] = secret{[]string{"value"}, providers.WithMark(texts{"team": "a", "foreign": "x"}), texts{"note": "old", "foreign": "x"}}
		_, push := pushTo(server.behind(t, providertest.NewFaults(t)))
		for range 2 {
			require.NoError(t, push("", "value", `{"labels": {"team": "b"}, "annotations": {"note": "new"}, "mergePolicy": "`+policy+`"}`))
		}
		assert.Equal(t, secret{[]string{"value"}, providers.WithMark(want.labels), want.annotations}, server.manager["app"], policy)
		assert.Equal(t, 1, server.etags["app"])
	}
}

func TestARoleThatMayNotUpdateTheListOfPropertiesStopsNoPush(t *testing.T) {
	server, faults := newWritable(), providertest.NewFaults(t)
	pusher, push := pushTo(server.behind(t, faults))
	require.NoError(t, push("a", "1", `{"mergePolicy": "Replace"}`))
	listed := server.manager["app"].annotations
	require.Contains(t, listed, providers.PropertiesKey)
	pusher.BeforeCommit = func() { faults.Plan(providertest.Denied, 0, 1) }
	require.NoError(t, push("b", "2", `{"mergePolicy": "Replace"}`))
	assert.JSONEq(t, `{"a": "1", "b": "2"}`, server.manager["app"].versions[1])
	assert.Equal(t, listed, server.manager["app"].annotations)
}

func TestCreation(t *testing.T) {
	const spec = `{"cmekKeyName": "k", "replicationLocation": "us-east1", "topics": ["t"]}`
	server := newWritable()
	s := server.behind(t, providertest.NewFaults(t))
	_, push := pushTo(s)
	require.NoError(t, push("", "\xff", spec))
	replica := server.created.GetReplication().GetUserManaged().GetReplicas()[0]
	assert.Equal(t, []string{"us-east1", "k", "t"}, []string{replica.GetLocation(), replica.GetCustomerManagedEncryption().GetKmsKeyName(), server.created.GetTopics()[0].GetName()})

	server = newWritable()
	s = server.behind(t, providertest.NewFaults(t))
	s.Location = "europe-west1"
	_, push = pushTo(s)
	require.NoError(t, push("", "value", spec))
	assert.Equal(t, "k", server.created.GetCustomerManagedEncryption().GetKmsKeyName())
}

func TestConflictsAndRefusals(t *testing.T) {
	server := newWritable()
	pusher, push := pushTo(server.behind(t, providertest.NewFaults(t)))
	pusher.BeforeCommit = func() { server.manager["app"] = secret{labels: providers.WithMark()} }
	require.ErrorIs(t, push("", "value", `{}`), providers.ErrConflict)
	pusher.BeforeCommit = func() { server.etags["app"]++ }
	require.ErrorIs(t, push("", "value", `{"labels": {"a": "b"}}`), providers.ErrConflict)
	pusher.BeforeCommit = nil

	require.ErrorContains(t, push("", "", `{}`), "empty")
	require.ErrorContains(t, push("", strings.Repeat("x", maxValueSize+1), `{}`), "limit")
	err := push("", "refuse "+providertest.Planted, `{}`)
	require.ErrorContains(t, err, "INVALID_ARGUMENT")
	assert.NotContains(t, err.Error(), providertest.Planted)
	assert.Empty(t, server.manager["app"].versions)
}

func TestARetiredVersionIsReplaced(t *testing.T) {
	const value = `{"a":"1","b":"2"}`
	server := newWritable()
	server.manager["app"] = secret{versions: []string{value, disabled}, labels: providers.WithMark()}
	_, push := pushTo(server.behind(t, providertest.NewFaults(t)))
	require.NoError(t, push("a", "1", `{}`))
	assert.Equal(t, []string{value, disabled, value}, server.manager["app"].versions)
}
