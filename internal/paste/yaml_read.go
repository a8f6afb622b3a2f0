package paste

import (
	"slices"
	"strconv"
	"strings"

	yaml11 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

func (yamlSyntax) read(s scalar, source string) reading {
	text, nodes := parseInPlace(s, source)
	switch {
	case len(nodes) == 0:
		return reading{outcome: broken}
	case slices.ContainsFunc(nodes, hasAnchor):
		// It could take the name of one of the author's.
		return reading{outcome: stray}
	case len(nodes) > 1:
		return reading{outcome: ifData(text, severalItems)}
	}
	switch node := nodes[0]; {
	case node.Style&yaml.TaggedStyle != 0:
	case isCollection(node):
		if node.Style&yaml.FlowStyle != 0 && startsCollection(strings.TrimSpace(source)) && endsWithoutComment(source) {
			return reading{outcome: ifData(text, aFlowCollection)}
		}
	case s.style != plain:
		return reading{outcome: aString, text: node.Value}
	case node.Style&quotedStyles != 0 && endsWithoutComment(source):
		return reading{outcome: aQuotedString, text: node.Value}
	case node.Style != 0, s.role == mapKey && node.Value == "<<":
	case s.tagged:
		return reading{outcome: aString, text: node.Value}
	default:
		return resolve(node.Value, s.role)
	}
	return reading{outcome: stray}
}

// parseInPlace puts source in a list or map like the one that holds s, before an entry that nothing may disturb.
// It gives that text, and the nodes that source became.
func parseInPlace(s scalar, source string) (string, []*yaml.Node) {
	entry, last, lastNodes := "k: "+source, markerPrefix+": 0", 2
	switch {
	case s.role == mapKey:
		entry = source + ": 0"
	case s.role == listItem && s.inFlow:
		entry, last, lastNodes = source, markerPrefix, 1
	case s.role == listItem:
		entry, last, lastNodes = "- "+source, "- "+markerPrefix, 1
	}
	indentation := strings.Repeat(" ", s.indent)
	text := indentation + entry + "\n" + indentation + last
	switch {
	case s.style == block:
		// A line break would become a part of it. Whatever ends it early changes its text.
		text, lastNodes = indentation+entry, 0
	case s.inFlow && s.role == listItem:
		text = "[" + entry + ", " + last + "]"
	case s.inFlow:
		text = "{" + entry + ", " + last + "}"
	}

	root := parseYAML(text)
	if root == nil || len(root.Content) <= lastNodes || (root.Kind == yaml.SequenceNode) != (s.role == listItem) {
		return text, nil
	}
	nodes, end := root.Content[:len(root.Content)-lastNodes], root.Content[len(root.Content)-lastNodes:]
	switch {
	case len(end) > 0 && end[0].Value != markerPrefix:
	case s.role == listItem && (s.inFlow || len(nodes) == 1):
		return text, nodes
	case s.role == mapValue && len(nodes) == 2:
		return text, nodes[1:]
	case s.role == mapKey && len(nodes) == 2 && nodes[1].Value == "0":
		return text, nodes[:1]
	}
	return text, nil
}

// parseYAML gives nil for a text that does not parse. The parser's error would quote it.
func parseYAML(text string) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// endsWithoutComment relies on a comment to swallow the closing bracket.
func endsWithoutComment(source string) bool {
	return !strings.Contains(source, "#") || parseYAML("["+strings.TrimRightFunc(source, isWhite)+"]") != nil
}

// ifData refuses what has no JSON form, such as a map for a key.
func ifData(text string, result outcome) outcome {
	if _, err := kubeyaml.YAMLToJSON([]byte(text)); err != nil {
		return broken
	}
	return result
}

// resolve gives the type of a plain scalar by the rules of YAML 1.1.
func resolve(text string, place role) reading {
	got := reading{outcome: aString, text: text}
	var items []any
	if strings.ContainsFunc(text, isWhite) || yaml11.Unmarshal([]byte("- "+text), &items) != nil || len(items) != 1 {
		return got
	}
	switch value := items[0].(type) {
	case nil:
		got.outcome = aNull
	case bool:
		got.outcome, got.printed = aBoolean, strconv.FormatBool(value)
	case int:
		got.outcome, got.printed = aNumber, strconv.Itoa(value)
	case int64:
		got.outcome, got.printed = aNumber, strconv.FormatInt(value, 10)
	case uint64:
		got.outcome = aNumber
	case float64:
		if got.outcome, got.printed = aNumber, printFloat(value); place == mapKey {
			// Kubernetes' parser rounds a key so.
			got.printed = strconv.FormatFloat(value, 'g', -1, 32)
		}
	}
	return got
}

// printFloat gives nothing for a whole number, which comes out as an integer or, if it is too big for one, rounded.
func printFloat(value float64) string {
	if text := strconv.FormatFloat(value, 'f', -1, 64); strings.Contains(text, ".") {
		return text
	}
	return ""
}
