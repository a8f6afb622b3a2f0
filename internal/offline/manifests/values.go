package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	yamlnode "go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// canonical matches the scalars that JSON prints again as they were typed.
var canonical = regexp.MustCompile(`^(?:true|false|null|0|-?[1-9]\d{0,17})$`)

// ReadValues reads a YAML or JSON map of keys to values. A scalar keeps its spelling, so 0123 and 1.10 stay what they are,
// and a map or list becomes JSON. Later documents win.
func ReadValues(path string, stdin io.Reader) (map[string][]byte, error) {
	name, data, err := readFile(path, stdin)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		// A failed export must not pass for a request to use the stores' values.
		return nil, fileError(name, errors.New("is empty"))
	}
	if _, encrypted := sops.Detect(data); encrypted || sops.HoldsValue(string(plaintext.Decode(data))) {
		return nil, fileError(name, errors.New("is encrypted with SOPS; pipe the output of sops decrypt to --values -"))
	}
	documents, err := split(name, data)
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	for _, document := range documents {
		fields, err := document.values()
		if err != nil {
			return nil, err
		}
		for key, field := range fields {
			if values[key], err = valueText(field); err != nil {
				return nil, document.syntaxError(err)
			}
		}
	}
	return values, nil
}

func (d document) values() (fields map[string]any, err error) {
	tree, err := d.tree()
	switch {
	case tree == nil || err != nil || tree.Tag == "!!null":
		return nil, err
	case d.isJSON && d.text[0] == '{':
		decoder := json.NewDecoder(bytes.NewReader(d.text))
		decoder.UseNumber()
		err = decoder.Decode(&fields)
	case tree.Kind == yamlnode.MappingNode:
		keepSpelling(tree)
		err = tree.Decode(&fields)
	default:
		return nil, &Error{d.position(tree.Line), errors.New(`expected a YAML or JSON map, with lines such as "key: value"`)}
	}
	if err != nil {
		return nil, d.syntaxError(err)
	}
	return fields, nil
}

func keepSpelling(node *yamlnode.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yamlnode.MappingNode && i%2 == 0
		if child.Kind == yamlnode.ScalarNode && child.Tag != "!!merge" && child.Tag != "!!binary" && (isKey || !canonical.MatchString(child.Value)) {
			child.Tag = "!!str"
		}
		keepSpelling(child)
	}
}

func valueText(field any) ([]byte, error) {
	if text, isText := field.(string); isText {
		return []byte(text), nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(field)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
