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

// value is what one printing action gave, kept aside while a marker stands for it.
type value struct {
	action       action
	sourceOffset int
	// start and end are the marker's place in the output.
	start, end int

	// text is the action's result without the white space of indent and nindent.
	text string
	// width is what was taken from the start of each line.
	width int
	// original is the text before it was quoted or escaped.
	original string
	// number is the plain spelling of a float that the template computed.
	number string

	form form
	// root is the value as a fragment, and rootErr why it cannot be one.
	root    *yaml.Node
	rootErr error
	parsed  bool
}

// printValue sets a result aside and prints its marker.
func (run *execution) printValue(result any, text string) error {
	if err := run.meter.spend(valueCost); err != nil {
		return err
	}
	v := &value{action: run.site.action, sourceOffset: run.site.offset, text: text}
	layout := ""
	if v.action.indented {
		layout = v.removeLayout(run.width)
		run.width = 0
	}
	switch v.action.kind {
	case printsQuoted, printsEscaped:
		v.original = fmt.Sprint(run.kept)
		if run.kept == nil {
			v.action.kind = printsScalar
		}
	case printsData:
		// The data itself is exact, where its text would lose some bytes and final line breaks.
		v.root, v.rootErr = nodeOf(run.kept, &run.meter)
		v.parsed = true
		if isLimit(v.rootErr) {
			return v.rootErr
		}
	default:
		if number, ok := result.(float64); ok {
			v.number = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	run.output.writeMarker(v, layout)
	return nil
}

// removeLayout undoes indent or nindent, if later functions left their white
// space, and returns what stood before the first line.
func (v *value) removeLayout(width int) string {
	pad := strings.Repeat(" ", width)
	if strings.Count(v.text, "\n"+pad) != strings.Count(v.text, "\n") {
		return ""
	}
	body := v.text
	if v.action.newline {
		body = strings.TrimPrefix(body, "\n")
	}
	body = strings.TrimPrefix(body, pad)
	layout := v.text[:len(v.text)-len(body)]
	v.text, v.width = strings.ReplaceAll(body, "\n"+pad, "\n"), width
	return layout
}

// isFragment says whether the author asked for structure.
func (v *value) isFragment() bool {
	return v.action.kind == printsData || v.action.kind == printsYAML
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
