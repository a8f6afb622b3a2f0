package providers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// The mark of a pushed secret, as a tag, a label or metadata. It is External Secrets Operator's.
const (
	MarkKey   = "managed-by"
	MarkValue = "external-secrets"
)

// ErrConflict means that a secret has changed, or has come, since it was loaded. Nothing was written.
var ErrConflict = errors.New("the secret was changed by someone else meanwhile")

// Writer is a Client whose service can be written to.
//
// A push loads a secret, edits it in memory and saves it once. Whether it may is not the provider's to decide.
type Writer interface {
	// Locate refuses a destination or metadata that could never work. It sends no request.
	Locate(to Destination) (Address, error)
	// Load reads a secret as it is now, and shares that read with nobody. A secret that does not exist is no error.
	Load(ctx context.Context, to Destination) (Draft, error)
}

// Destination is a place in a store, as a PushSecret spells it.
type Destination struct {
	Key, Property string
	// SourceKey is the key of the source that goes there, or empty for all of them.
	SourceKey string
	// Metadata is the entry's settings for the provider, or nil.
	Metadata json.RawMessage
}

// Address is a Destination in one spelling.
type Address struct {
	// Secret names the server or account, and the secret there. It must differ for any two secrets, whichever stores reach them,
	// so where only the credentials choose the account it includes Config.Account. It is hashed before it is stored.
	Secret string
	// Part is what a write replaces: a key, a field or a JSON path, or empty for the whole secret.
	Part string
}

// Account stands in an Address for a server or account that only the store's credentials tell.
func (c Config) Account() string { return c.Store.String() + " for " + c.Namespace }

// Entry is a value for a Destination.
type Entry struct {
	Destination
	// Source is the Secret after its template, with only the keys that the entry may use.
	Source Source
	// Namespace is the PushSecret's, in which its metadata names objects.
	Namespace string
}

// Source is what is pushed. It must not be changed.
type Source struct {
	Type                string
	Labels, Annotations map[string]string
	Data                map[string][]byte
}

// Value gives the bytes of the source's key or, where the entry names none, all keys as a JSON object.
func (e Entry) Value() ([]byte, error) {
	if e.SourceKey != "" {
		return e.Source.Data[e.SourceKey], nil
	}
	texts := make(map[string]string, len(e.Source.Data))
	for _, key := range slices.Sorted(maps.Keys(e.Source.Data)) {
		if texts[key] = string(e.Source.Data[key]); !utf8.ValidString(texts[key]) {
			return nil, notText(key)
		}
	}
	return CompactJSON(texts), nil
}

// ValueOver is Value, for a place that holds stored. A member that already reads as its key's value keeps its type, so that 5432 stays a number.
func (e Entry) ValueOver(stored []byte) ([]byte, error) {
	value, err := e.Value()
	object := gjson.ParseBytes(stored)
	if err != nil || e.SourceKey != "" || !json.Valid(stored) || !object.IsObject() {
		return value, err
	}
	before, next := object.Map(), map[string]json.RawMessage{}
	isSame := len(before) == len(e.Source.Data)
	for key, text := range e.Source.Data {
		isKept := readsAs(before[key], text)
		if next[key], isSame = CompactJSON(string(text)), isSame && isKept; isKept {
			next[key] = json.RawMessage(before[key].Raw)
		}
	}
	if isSame {
		return stored, nil
	}
	return CompactJSON(next), nil
}

// readsAs reports whether a member gives this text, in the spelling of any provider.
func readsAs(member gjson.Result, text []byte) bool {
	decoded, exists := DecodeJSON([]byte(member.Raw))
	return exists && (bytes.Equal(plain(member), text) || bytes.Equal(Text(decoded), text))
}

// Text is Value, for a place that holds only UTF-8.
func (e Entry) Text() (string, error) {
	value, err := e.Value()
	if err == nil && !utf8.Valid(value) {
		return "", notText(e.SourceKey)
	}
	return string(value), err
}

func notText(key string) error {
	return fmt.Errorf("the key %q holds bytes that are not UTF-8, which this store would change; encode it with b64enc in a template", key)
}

// CompactJSON gives JSON with sorted keys, no spaces, and <, > and & as they are. The value must be strings, or come from JSON.
func CompactJSON(value any) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return []byte(strings.TrimSuffix(text.String(), "\n"))
}

// Draft is one secret, with the edits that have been made to it in memory. One goroutine uses it.
// Its requests that change something must be marked with storehttp.AsWrite.
type Draft interface {
	// State is that of the secret as it was loaded.
	State() State
	// Get gives a part as it is after the edits so far, as equal bytes for equal content. For one key of a source that is the value
	// which was pushed. A nil value that is found cannot be read back, such as a private key.
	Get(ctx context.Context, part string) (value []byte, found bool, err error)
	// Set puts a value, and what its metadata says, into a part. It refuses whatever the service would refuse or change, and writes nothing.
	Set(ctx context.Context, part string, entry Entry) error
	// Remove takes out a part that is not the whole, and reports whether nothing at all is left.
	Remove(part string) (isEmpty bool, err error)
	// Changed reports whether the edits differ from the secret in the service, its mark and its PropertyList aside.
	Changed() bool
	// Save writes the edits as one new version, and sets the mark. What is equal or not named is not written, so a secret that only
	// lacks its mark gets no new version. Where the service has check-and-set, a secret that has changed or come gives ErrConflict.
	Save(ctx context.Context) error
	// Delete deletes the whole secret. One that has gone meanwhile is no error.
	Delete(ctx context.Context) error
	// Identity is equal for two drafts that may be of one secret, whichever stores and addresses led to it. It is the service's own ID
	// where there is one, and otherwise the secret's last name. It is asked only of a secret that exists.
	Identity(ctx context.Context) (string, error)
}

// State is what decides whether a secret may be written.
type State struct {
	// Exists is true also for a secret that is deleted but can be recovered, of which Get finds nothing.
	Exists bool
	// CanMark means that the service keeps a mark, and Marked that the secret has it.
	CanMark, Marked bool
	// Properties is nil unless the service keeps a mark and its secrets have parts. The caller edits it, and Save stores it.
	Properties *PropertyList
	// WriteOnly means that loading read nothing, and Exists says nothing. Before any Set, Get asks the service whether the entry is there.
	WriteOnly bool
}

// ParseMetadata reads the spec of a PushSecretMetadata. It gives the zero value for none.
func ParseMetadata[Spec any](text json.RawMessage) (spec Spec, _ error) {
	if len(text) == 0 {
		return spec, nil
	}
	var metadata struct {
		metav1.TypeMeta `json:",inline"`
		Spec            Spec `json:"spec"`
	}
	unknown, err := kjson.UnmarshalStrict(text, &metadata)
	const apiVersion, kind = "kubernetes.external-secrets.io/v1alpha1", "PushSecretMetadata"
	if err == nil && (metadata.APIVersion != apiVersion || metadata.Kind != kind) {
		err = fmt.Errorf("needs apiVersion %s and kind %s", apiVersion, kind)
	}
	if err = errors.Join(append(unknown, err)...); err != nil {
		return spec, fmt.Errorf("metadata: %w", err)
	}
	return metadata.Spec, nil
}
