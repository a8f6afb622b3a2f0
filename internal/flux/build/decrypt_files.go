package build

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// file prepares a file for kustomize. It decrypts a patch or a secretGenerator's file, and takes note of any other.
func (d *decrypter) file(ctx context.Context, name string, content []byte, role role) ([]byte, error) {
	if !d.enabled {
		return content, nil
	}
	written, encrypted := sops.Detect(content)
	if !encrypted || role.encrypted == "" {
		d.origins.read(content)
		if encrypted && role.manifest {
			return d.nameless(ctx, content)
		}
		return content, nil
	}

	to := plainFormat(name, content, written, role)
	if !role.text && to != written && to == role.encrypted && (written != sops.JSON || to != sops.Binary) {
		// Flux converts such a file later, as a value of the Secret.
		return content, nil
	}
	plain, err := d.convert(ctx, content, written, to)
	switch {
	case errors.Is(err, sops.ErrNotEncrypted):
		d.origins.read(content)
		return content, nil
	case errors.Is(err, errSealed) && role.text:
		plain, err = sealText(content, written, to)
		d.leftOut = d.leftOut || len(plain) == 0
	case errors.Is(err, errSealed):
		return sealFile(content), nil
	}
	return plain, err
}

// plainFormat gives the format to decrypt a file into.
func plainFormat(name string, content []byte, written sops.Format, role role) sops.Format {
	named, wanted := sops.FormatOf(name), role.encrypted
	structured := named == sops.JSON || named == sops.YAML
	switch {
	case (role.text || wanted == sops.Binary || !structured) && onlyData(content):
		return sops.Binary
	case wanted == sops.Binary, role.text && wanted != sops.Dotenv:
		return written
	}
	return wanted
}

// onlyData reports whether a file has the form that SOPS gives to a binary one.
func onlyData(content []byte) bool {
	var members map[string]yaml.Node
	return yaml.Unmarshal(plaintext.Decode(content), &members) == nil && len(members) == 2 && members["data"].Kind == yaml.ScalarNode
}

func (d *decrypter) convert(ctx context.Context, content []byte, from, to sops.Format) ([]byte, error) {
	if d.keyring == nil {
		return nil, errSealed
	}
	document, err := d.keyring.Decrypt(ctx, content, from)
	if err != nil {
		return nil, d.orSealed(err)
	}
	plain, err := document.Bytes(to)
	// Inside a whole file's base64, a value looks nothing like its own.
	d.opened, d.secrets.decrypted = true, slices.Concat(d.secrets.decrypted, document.Secrets(), []string{base64.StdEncoding.EncodeToString(plain)})
	return plain, err
}

// secretFiles decrypts the values of a Secret that are whole encrypted files.
func (d *decrypter) secretFiles(ctx context.Context, secret *unstructured.Unstructured) error {
	for _, field := range []string{"data", "stringData"} {
		entries, _ := secret.Object[field].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, _ := entries[key].(string)
			content, encode := []byte(text), func(plain []byte) string { return string(plain) }
			if field == "data" {
				// The API server refuses what is not base64.
				content, _ = base64.StdEncoding.DecodeString(text)
				encode = base64.StdEncoding.EncodeToString
			}
			written, encrypted := sops.Detect(content)
			if !encrypted {
				continue
			}
			plain, err := d.convert(ctx, content, written, plainFormat(key, content, written, role{encrypted: formatOfKey(key)}))
			if errors.Is(err, errSealed) {
				plain = sealFile(content)
			} else if err != nil {
				return fmt.Errorf("key %q %w", key, err)
			}
			entries[key] = encode(plain)
		}
	}
	return nil
}

func formatOfKey(key string) sops.Format {
	if strings.HasSuffix(key, corev1.DockerConfigJsonKey) {
		return sops.JSON
	}
	return sops.FormatOf(key)
}
