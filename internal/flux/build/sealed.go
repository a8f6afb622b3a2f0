package build

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// sealObject puts placeholders in the place of an encrypted object's values.
func sealObject(object map[string]any) {
	delete(object, sopsField)
	sealNode("", object)
}

func sealNode(key string, node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			node[key] = sealNode(key, child)
		}
	case []any:
		items := node[:0]
		for _, item := range node {
			if !isEncryptedComment(item) {
				items = append(items, sealNode(key, item))
			}
		}
		return items
	case string:
		if sops.IsValue(node) {
			return placeholder.Sealed(key, node)
		}
	}
	return node
}

// sealFile gives what stands for an encrypted file that becomes a value.
func sealFile(content []byte) []byte {
	return []byte(placeholder.Sealed("file", string(withLF(content))))
}

// sealText gives what stands for an encrypted patch or env file. One that does not show its structure is left out.
func sealText(content []byte, written, to sops.Format) ([]byte, error) {
	switch {
	case written != to || written == sops.INI:
		return nil, nil
	case written == sops.Dotenv:
		return sealDotenv(string(withLF(content))), nil
	}
	return sealDocuments(withLF(content), sealObject)
}

func withLF(content []byte) []byte {
	return bytes.ReplaceAll(plaintext.Decode(content), []byte("\r\n"), []byte("\n"))
}

func sealDotenv(text string) []byte {
	var sealed bytes.Buffer
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(key, "sops_") && !strings.HasPrefix(key, "#") {
			if sops.IsValue(value) {
				value = placeholder.Sealed(key, value)
			}
			sealed.WriteString(key + "=" + value + "\n")
		}
	}
	return sealed.Bytes()
}

func sealDocuments(content []byte, seal func(map[string]any)) ([]byte, error) {
	var sealed bytes.Buffer
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return sealed.Bytes(), nil
		} else if err != nil {
			return nil, errors.New("is encrypted with SOPS, and is not a valid YAML map")
		}
		metadata, _ := document["metadata"].(map[string]any)
		if len(document) == 0 || slices.ContainsFunc([]any{document["apiVersion"], document["kind"], metadata["name"], metadata["namespace"]}, isEncrypted) {
			// Nothing says what it is or patches.
			continue
		}
		seal(document)
		text, err := yaml.Marshal(document)
		if err != nil {
			return nil, err
		}
		sealed.WriteString("---\n")
		sealed.Write(text)
	}
}

func isEncrypted(node any) bool {
	text, _ := node.(string)
	return sops.IsValue(text)
}
