package build

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"inlay.dev/inlay/internal/decrypt"
)

const decryptAnnotation = "kustomize.toolkit.fluxcd.io/decrypt"

// errSealed means that a preview goes on with placeholders.
var errSealed = errors.New("no key opens it")

// decrypter opens what SOPS encrypted, at the same stages as Flux: a generated Secret's name is a hash of what kustomize saw.
type decrypter struct {
	// enabled says that spec.decryption is set. keyring can be nil even so, in a preview.
	enabled, preview bool
	keyring          *decrypt.Keyring
	secrets          *secrets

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
	return &decrypter{enabled: true, preview: input.Preview != nil, keyring: input.Keyring, secrets: hidden}, nil
}

func (d *decrypter) open(ctx context.Context, content []byte, format decrypt.Format) (*decrypt.Document, error) {
	if d.keyring == nil {
		return nil, errSealed
	}
	document, err := d.keyring.Decrypt(ctx, content, format)
	switch {
	case err == nil:
		d.opened, d.secrets.decrypted = true, append(d.secrets.decrypted, document.Secrets()...)
	case d.preview && errors.Is(err, decrypt.ErrNoKey):
		d.locked = cmp.Or(d.locked, err)
		return nil, errSealed
	}
	return document, err
}

// file decrypts a patch or a generator's file, if it was encrypted in the format that its name or key implies.
// In another format, it is decrypted later, as a value of the Secret.
func (d *decrypter) file(ctx context.Context, content []byte, role role) ([]byte, error) {
	written, encrypted := writtenAs(content, role.encrypted)
	if !d.enabled || !encrypted || written != role.encrypted {
		return content, nil
	}
	plain, err := d.convert(ctx, content, written, written)
	if errors.Is(err, errSealed) {
		plain, err = sealFile(content, role)
		d.leftOut = d.leftOut || len(plain) == 0
	}
	return plain, err
}

func (d *decrypter) convert(ctx context.Context, content []byte, from, to decrypt.Format) ([]byte, error) {
	document, err := d.open(ctx, content, from)
	if err != nil {
		return nil, err
	}
	plain, err := document.Bytes(to)
	// Inside a whole file's base64, a value looks nothing like its own.
	d.secrets.decrypted = append(d.secrets.decrypted, base64.StdEncoding.EncodeToString(plain))
	return plain, err
}

// object decrypts a manifest, or the values of a Secret that are encrypted files.
func (d *decrypter) object(ctx context.Context, object *unstructured.Unstructured) error {
	_, encrypted, _ := unstructured.NestedFieldNoCopy(object.Object, "sops", "mac")
	disabled := strings.EqualFold(mark(object, "annotations", decryptAnnotation), kustomizev1.DisabledValue)
	switch active := d.enabled && !disabled; {
	case active && encrypted:
		return d.manifest(ctx, object)
	case !isSecret(object):
		// Another controller may decrypt it, as for a SopsSecret.
		return nil
	case active:
		return d.secretValues(ctx, object)
	case encrypted && disabled:
		return errors.New("it is encrypted with SOPS, and its annotation " + decryptAnnotation + " disables decryption")
	case encrypted:
		return errors.New("it is encrypted with SOPS, and spec.decryption is not set")
	}
	return nil
}

func (d *decrypter) manifest(ctx context.Context, object *unstructured.Unstructured) error {
	if strings.HasPrefix(object.GetKind(), "ENC[") || strings.HasPrefix(object.GetName(), "ENC[") {
		return errors.New("its kind or name is encrypted; encrypt with --encrypted-regex '^(data|stringData)$'")
	}
	text, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	document, err := d.open(ctx, text, decrypt.JSON)
	if errors.Is(err, errSealed) {
		sealObject(object.Object)
		return nil
	} else if err == nil {
		text, err = document.JSON()
	}
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	object.Object = nil
	if json.Unmarshal(text, &object.Object) != nil {
		return errors.New("decrypted, it is not a valid object")
	}
	return nil
}

func (d *decrypter) secretValues(ctx context.Context, secret *unstructured.Unstructured) error {
	data, _ := secret.Object["data"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		encoded, _ := data[key].(string)
		content, err := base64.StdEncoding.DecodeString(encoded)
		format := formatOfKey(key)
		written, encrypted := writtenAs(content, format)
		if err != nil || !encrypted {
			continue
		}
		plain, err := d.convert(ctx, content, written, format)
		if errors.Is(err, errSealed) {
			plain, err = sealFile(content, role{})
		}
		if err != nil {
			return fmt.Errorf("key %q %w", key, err)
		}
		data[key] = base64.StdEncoding.EncodeToString(plain)
	}
	return nil
}

// writtenAs gives the format of an encrypted file. Only the wanted format tells a binary file from a JSON one.
func writtenAs(content []byte, wanted decrypt.Format) (decrypt.Format, bool) {
	written, encrypted := decrypt.Detect(content)
	if written == decrypt.JSON && wanted == decrypt.Binary {
		written = decrypt.Binary
	}
	return written, encrypted
}

func formatOfKey(key string) decrypt.Format {
	if strings.HasSuffix(key, corev1.DockerConfigJsonKey) {
		return decrypt.JSON
	}
	return decrypt.FormatOf(key)
}
