package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// valueCost is the price of keeping a value and of parsing and filling its marker.
var valueCost = cost{steps: 6, memory: 256}

// value is what a marker stands for.
type value struct {
	// The text of the piece is without its indentation.
	piece
	// parts is the value as it was printed.
	parts spelling
	// start and end are the marker's place in the output.
	start, end int
	// breakBefore and breakAfter tell of the line breaks that its action prints beside it.
	breakBefore, breakAfter bool

	form form
	// root is the value as a fragment, and rootErr why it cannot be one.
	root    *yaml.Node
	rootErr error
	parsed  bool
}

func newValue(parts spelling, sourceOffset int) *value {
	v := &value{piece: parts[0], parts: parts}
	if len(parts) > 1 || parts[0].isAuthors() {
		v.piece = parts.asOneValue()
	}
	v.width, v.offset = v.indentation(), sourceOffset
	v.text = parts.dedent(v.width).String()
	if v.data != nil && v.data.root != nil {
		v.root, v.parsed = v.data.root, true
	}
	return v
}

// isFragment says whether the author asked for structure.
func (v *value) isFragment() bool {
	return v.kind == dataPiece || v.indented
}

// fragment parses the value alone. The node is nil where it holds no document.
func (v *value) fragment(o *output, m *meter) (*yaml.Node, error) {
	if !v.parsed {
		text := v.text
		// A block scalar at the end owns the line break that the author put after the action.
		next := strings.TrimPrefix(o.String()[v.end:], "\r")
		if strings.HasPrefix(next, "\n") && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		v.root, v.rootErr = parseOnlyDocument(text, m)
		v.parsed = true
	}
	return v.root, v.rootErr
}

// nodeOf turns what toJson or toYaml was given into the nodes that they describe.
func nodeOf(data any, m *meter) (*yaml.Node, error) {
	if err := m.spend(cost{steps: 2, memory: 160}); err != nil {
		return nil, err
	}
	switch data := data.(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Tag: tagString, Value: data}, nil
	case map[string]any:
		return mappingOf(data, m)
	case map[string]string:
		return mappingOf(data, m)
	case []any:
		return sequenceOf(data, m)
	case []string:
		return sequenceOf(data, m)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagNull}, nil
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagBool, Value: strconv.FormatBool(data)}, nil
	case int, int64:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagInt, Value: fmt.Sprint(data)}, nil
	}
	text, err := json.Marshal(data)
	if err != nil {
		return nil, safeError("the value has no JSON form")
	}
	return parseOnlyDocument(string(text), m)
}

func mappingOf[T any](fields map[string]T, m *meter) (*yaml.Node, error) {
	entries := make([]any, 0, 2*len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		entries = append(entries, key, fields[key])
	}
	node, err := sequenceOf(entries, m)
	if err != nil {
		return nil, err
	}
	node.Kind = yaml.MappingNode
	return node, nil
}

func sequenceOf[T any](items []T, m *meter) (*yaml.Node, error) {
	if items == nil {
		return nodeOf(nil, m)
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Content: make([]*yaml.Node, len(items))}
	for i, item := range items {
		var err error
		if node.Content[i], err = nodeOf(item, m); err != nil {
			return nil, err
		}
	}
	return node, nil
}
