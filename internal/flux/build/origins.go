package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/remote/sops"
)

const sopsField = "sops"

var quotedValue = regexp.MustCompile(`["']?` + regexp.QuoteMeta(sops.ValuePrefix) + `[^\]\s]*\]["']?`)

// origins says, for each ciphertext that kustomize read, where it was encrypted. A value opens only with its own file's key
// and its place in that file, and kustomize mixes the values and the sops fields of several files in one object.
type origins map[string]origin

type origin struct {
	document *document
	path     []string
}

// document is an encrypted manifest or patch.
type document struct {
	metadata any
	isSecret bool
	// nameless says that what kustomize knows an object by is encrypted too.
	nameless bool
	// inline says that it is a string in another document, which may be meant to carry it encrypted.
	inline bool

	// The key is asked for once, and only if a value is left in the result.
	asked bool
	key   sops.DataKey
	err   error
}

// isMAC finds a file's checksum, which some copy into a pod template to restart it.
func (o origin) isMAC() bool { return len(o.path) > 0 && o.path[0] == sopsField }

func hasSOPSField(object *unstructured.Unstructured) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(object.Object, sopsField, "mac")
	return found
}

// read takes note of the encrypted documents in a file, also of those inside its strings, as inline patches are.
func (o origins) read(content []byte) { o.readText(content, false) }

func (o origins) readText(content []byte, inline bool) {
	if !bytes.Contains(content, []byte(sops.ValuePrefix)) {
		return
	}
	// kustomize reports a file that it needs and cannot parse.
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for root := new(yaml.Node); decoder.Decode(root) == nil; root = new(yaml.Node) {
		var head struct {
			Kind yaml.Node
			SOPS map[string]any `yaml:"sops"`
		}
		var within *document
		if root.Decode(&head) == nil && head.SOPS["mac"] != nil {
			within = &document{metadata: head.SOPS, isSecret: head.Kind.Value == "Secret", inline: inline}
		}
		o.note(root, within, nil)
	}
}

func (o origins) note(node *yaml.Node, within *document, path []string) {
	switch {
	case node.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			o.note(node.Content[i+1], within, append(path, node.Content[i].Value))
		}
	case node.Kind != yaml.ScalarNode:
		for _, child := range node.Content {
			o.note(child, within, path)
		}
	case !sops.IsValue(node.Value):
		if _, isFile := sops.Detect([]byte(node.Value)); isFile && len(path) > 0 {
			o.readText([]byte(node.Value), true)
		}
	case within != nil && o[node.Value].document == nil:
		o[node.Value] = origin{within, slices.Clone(path)}
		identity := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}
		within.nameless = within.nameless || slices.Contains(identity, fieldPath(path)) && !sops.IsComment(node.Value)
	}
}

// open gives a value in a type that an unstructured object can hold.
func (d *decrypter) open(ctx context.Context, ciphertext string, from origin) (any, error) {
	if d.keyring == nil {
		return nil, errSealed
	}
	source := from.document
	if !source.asked {
		source.asked = true
		source.key, source.err = d.keyring.DataKey(ctx, source.metadata)
	}
	if source.err != nil {
		return nil, d.orSealed(source.err)
	}
	value, err := source.key.Open(ciphertext, from.path)
	if err != nil {
		return nil, err
	}
	switch typed := value.(type) {
	case int:
		value = int64(typed)
	case []byte:
		value = string(typed)
	case time.Time:
		value = typed.Format(time.RFC3339Nano)
	case float64:
		if math.IsInf(typed, 0) || math.IsNaN(typed) {
			value = fmt.Sprint(typed)
		} else if typed == float64(int64(typed)) {
			value = int64(typed)
		}
	}
	d.opened, d.secrets.decrypted = true, append(d.secrets.decrypted, fmt.Sprint(value))
	return value, nil
}

// nameless decrypts, on their way to kustomize, the documents that it could not tell the kind or name of.
func (d *decrypter) nameless(ctx context.Context, content []byte) (plain []byte, err error) {
	plain = quotedValue.ReplaceAllFunc(content, func(match []byte) []byte {
		ciphertext := string(bytes.Trim(match, `"'`))
		from := d.origins[ciphertext]
		if err != nil || from.document == nil || !from.document.nameless || from.document.inline || from.isMAC() || sops.IsComment(ciphertext) {
			return match
		}
		var value any
		if value, err = d.open(ctx, ciphertext, from); err != nil {
			return match
		}
		if text, isText := value.(string); isText {
			return []byte(strconv.Quote(text))
		}
		// A finite number or a boolean always has a JSON form.
		text, _ := json.Marshal(value)
		return text
	})
	if errors.Is(err, errSealed) {
		d.leftOut = true
		// This drops the nameless documents, and leaves the others as they are.
		return sealDocuments(content, func(map[string]any) {})
	}
	return plain, err
}
