package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/remote/sops"
)

const decryptAnnotation = "kustomize.toolkit.fluxcd.io/decrypt"

// errSealed means that a preview goes on with placeholders.
var errSealed = errors.New("no key opens it")

// decrypter opens what SOPS encrypted, at the same stages as Flux: a generated Secret's name is a hash of what kustomize saw.
type decrypter struct {
	// enabled says that spec.decryption is set. keyring can be nil even so, in a preview.
	enabled, preview bool
	keyring          *sops.Keyring
	secrets          *secrets
	origins          origins

	opened, leftOut bool
	locked          error
}

func newDecrypter(input Input, hidden *secrets) (*decrypter, error) {
	switch settings := input.Kustomization.Spec.Decryption; {
	case settings == nil:
		return &decrypter{secrets: hidden}, nil
	case settings.Provider != "sops":
		return nil, fmt.Errorf("spec.decryption.provider: must be sops, not %q", settings.Provider)
	case input.Keyring == nil && input.Preview == nil:
		return nil, errors.New("spec.decryption: no keys were given")
	}
	return &decrypter{enabled: true, preview: input.Preview != nil, keyring: input.Keyring, secrets: hidden, origins: origins{}}, nil
}

// orSealed lets a preview go on where it has no key.
func (d *decrypter) orSealed(err error) error {
	if d.preview && errors.Is(err, sops.ErrNoKey) {
		d.locked = cmp.Or(d.locked, err)
		return errSealed
	}
	return err
}

func decryptionDisabled(object *unstructured.Unstructured) bool {
	return strings.EqualFold(metadataEntry(object, "annotations", decryptAnnotation), kustomizev1.DisabledValue)
}

// object decrypts each value that has the shape of ciphertext, and the values of a Secret that are encrypted files.
// The rules in the sops field are of no use here: kustomize drops the comments that they go by, and patches add values.
func (d *decrypter) object(ctx context.Context, object *unstructured.Unstructured) error {
	if !d.enabled || decryptionDisabled(object) {
		return nil
	}
	walk := objectWalk{decrypter: d, intoSecret: isSecret(object)}
	if hasSOPSField(object) {
		walk.own = &document{metadata: object.Object[sopsField]}
		delete(object.Object, sopsField)
	}
	if _, err := walk.node(ctx, object.Object, nil); err != nil {
		return fmt.Errorf("it %w", err)
	}
	if isSecret(object) {
		return d.secretFiles(ctx, object)
	}
	return nil
}

// objectWalk decrypts one object in place.
type objectWalk struct {
	*decrypter
	intoSecret bool
	// own is the object's sops field. It serves for a file that kustomize downloads itself.
	own *document
}

func (w objectWalk) node(ctx context.Context, node any, path []string) (_ any, err error) {
	switch node := node.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if node[key], err = w.node(ctx, node[key], append(path, key)); err != nil {
				break
			}
		}
	case []any:
		node = slices.DeleteFunc(node, isEncryptedComment)
		for i := 0; i < len(node) && err == nil; i++ {
			node[i], err = w.node(ctx, node[i], path)
		}
		return node, err
	case string:
		if sops.IsValue(node) {
			return w.value(ctx, node, path)
		}
	}
	return node, err
}

// value leaves as it is what no file accounts for. checkCiphertext refuses that.
func (w objectWalk) value(ctx context.Context, ciphertext string, path []string) (any, error) {
	from := w.origins[ciphertext]
	switch {
	case from.isMAC(), from.document == nil && w.own == nil:
		return ciphertext, nil
	case from.document == nil:
		from = origin{w.own, path}
	case from.document.isSecret && !w.intoSecret:
		return ciphertext, fmt.Errorf("has at %s an encrypted value of a Secret, which is decrypted only in a Secret", fieldPath(path))
	}
	value, err := w.open(ctx, ciphertext, from)
	switch {
	case errors.Is(err, errSealed):
		return placeholder.Sealed(path[len(path)-1], ciphertext), nil
	case err != nil:
		return ciphertext, err
	case len(path) == 3 && path[0] == "metadata" && (path[1] == "labels" || path[1] == "annotations"):
		return fmt.Sprint(value), nil
	}
	return value, nil
}

func isEncryptedComment(item any) bool {
	text, _ := item.(string)
	return sops.IsComment(text)
}

func fieldPath(path []string) string { return strings.Join(path, ".") }
