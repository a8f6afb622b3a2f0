package build

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/decrypt"
	"inlay.dev/inlay/internal/placeholder"
)

var ciphertext = regexp.MustCompile(`^ENC\[.*\]$`)

// sealObject puts placeholders in the place of an encrypted object's values.
func sealObject(object map[string]any) {
	delete(object, "sops")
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
			// SOPS stores the comments in a list as items.
			if text, _ := item.(string); !ciphertext.MatchString(text) || !strings.HasSuffix(text, "type:comment]") {
				items = append(items, sealNode(key, item))
			}
		}
		return items
	case string:
		if ciphertext.MatchString(node) {
			return placeholder.Sealed(key, node)
		}
	}
	return node
}

// sealFile gives what stands for an encrypted patch or generator's file. Only a file that kustomize parses keeps its structure.
func sealFile(content []byte, role role) ([]byte, error) {
	content = bytes.ReplaceAll(decrypt.PlainText(content), []byte("\r\n"), []byte("\n"))
	switch {
	case role.text && role.encrypted == decrypt.Dotenv:
		return sealDotenv(string(content)), nil
	case role.text && (role.encrypted == decrypt.YAML || role.encrypted == decrypt.JSON):
		return sealPatches(content)
	}
	return []byte(placeholder.Sealed("file", string(content))), nil
}

func sealDotenv(text string) []byte {
	var sealed bytes.Buffer
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(key, "sops_") && !strings.HasPrefix(key, "#") {
			if ciphertext.MatchString(value) {
				value = placeholder.Sealed(key, value)
			}
			sealed.WriteString(key + "=" + value + "\n")
		}
	}
	return sealed.Bytes()
}

func sealPatches(content []byte) ([]byte, error) {
	var sealed bytes.Buffer
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var patch map[string]any
		if err := decoder.Decode(&patch); errors.Is(err, io.EOF) {
			return sealed.Bytes(), nil
		} else if err != nil {
			return nil, errors.New("is encrypted with SOPS, and is not a valid YAML map")
		}
		sealObject(patch)
		metadata, _ := patch["metadata"].(map[string]any)
		if placeholder.In([]any{patch["apiVersion"], patch["kind"], metadata["name"], metadata["namespace"]}) {
			// Nothing says what it patches, or which entries of a list.
			continue
		}
		text, err := yaml.Marshal(patch)
		if err != nil {
			return nil, err
		}
		sealed.WriteString("---\n")
		sealed.Write(text)
	}
}
