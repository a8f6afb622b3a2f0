package providertest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// Pusher stands for one PushSecret and its status.
type Pusher struct {
	Writer  providers.Writer
	Policy  push.Policy
	Entries []pushv1.Entry
	// BeforeCommit, if set, runs between the read and the write of a push.
	BeforeCommit func()

	t testing.TB
}

// NewPusher pushes through a client, which must be a Writer.
func NewPusher(t testing.TB, client providers.Client) *Pusher {
	t.Helper()
	require.Implements(t, (*providers.Writer)(nil), client)
	return &Pusher{Writer: client.(providers.Writer), Policy: push.Policy{Key: fingerprint.Random()}, t: t}
}

// Metadata puts the JSON of a spec into a PushSecretMetadata.
func Metadata(spec string) json.RawMessage {
	return json.RawMessage(`{"apiVersion": "kubernetes.external-secrets.io/v1alpha1", "kind": "PushSecretMetadata", "spec": ` + spec + `}`)
}

// Item makes an entry whose source has these keys.
func (p *Pusher) Item(to providers.Destination, source map[string]string) push.Item {
	p.t.Helper()
	data := pushv1.Data{Match: pushv1.Match{SecretKey: to.SourceKey, RemoteRef: pushv1.RemoteRef{RemoteKey: to.Key, Property: to.Property}}}
	if to.Metadata != nil {
		data.Metadata = &apiextensionsv1.JSON{Raw: to.Metadata}
	}
	record, err := push.Locate(p.Writer, pushv1.Entry{Store: "SecretStore/store", Data: data})
	require.NoError(p.t, err)
	return push.Item{Path: "spec.data[0]", Record: record, Entry: providers.Entry{Destination: to, Source: providers.Source{Data: Secret("", source).Data}}}
}

// Push writes the items of one secret.
func (p *Pusher) Push(items ...push.Item) error {
	change, err := push.Load(p.t.Context(), p.Writer, items[0].Record, p.Entries, p.Policy)
	if err == nil {
		err = change.Set(p.t.Context(), items)
	}
	if err != nil {
		return err
	}
	p.Entries = push.Merge(p.Entries, change.Intent()...)
	if p.BeforeCommit != nil {
		p.BeforeCommit()
	}
	entries, err := change.Commit(p.t.Context())
	p.Entries = push.Merge(p.Entries, entries...)
	return err
}

// Delete deletes the entries of one secret, as deletionPolicy Delete does.
func (p *Pusher) Delete(entries ...pushv1.Entry) error {
	var parts []string
	for _, entry := range entries {
		parts = append(parts, entry.Part)
	}
	change, place := p.load(entries[0]), entries[0].Place
	err := change.Remove(p.t.Context(), parts, false)
	if err == nil {
		_, err = change.Commit(p.t.Context())
	}
	if err == nil {
		p.Entries = slices.DeleteFunc(p.Entries, func(entry pushv1.Entry) bool { return entry.Place == place && slices.Contains(parts, entry.Part) })
	}
	return err
}

// State loads a secret.
func (p *Pusher) State(key string) providers.State {
	p.t.Helper()
	draft, err := p.Writer.Load(p.t.Context(), providers.Destination{Key: key})
	require.NoError(p.t, err)
	return draft.State()
}

func (p *Pusher) load(entry pushv1.Entry) *push.Change {
	p.t.Helper()
	change, err := push.Load(p.t.Context(), p.Writer, entry, p.Entries, p.Policy)
	require.NoError(p.t, err)
	return change
}
