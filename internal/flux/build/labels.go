package build

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// oddScalar matches the numbers and booleans that JSON would spell in another way, such as 1.10, 007, 1e3 and True.
var oddScalar = regexp.MustCompile(`:[ \t]+(?:[-+]?(?:0\w+|\d*\.\d*0|[\d.]+[eE_][-+]?[\d_]+|\d{16,})|\+[\d.]+|\.\d+|True|TRUE|False|FALSE)[ \t\r]*(?:[\n,}#]|$)`)

// unquotedLabels gives the values of an object's labels that YAML reads as something other than a string or null.
func unquotedLabels(object *yaml.Node) (values []*yaml.Node) {
	labels, err := yaml.NewRNode(object).Pipe(yaml.Lookup("metadata", "labels"))
	if err != nil || labels == nil || labels.YNode().Kind != yaml.MappingNode {
		return nil
	}
	for i, value := range labels.Content() {
		if tag := value.ShortTag(); i%2 == 1 && value.Kind == yaml.ScalarNode && tag != yaml.NodeTagString && tag != yaml.NodeTagNull {
			values = append(values, value)
		}
	}
	return values
}

// labelsToStrings keeps a label such as `version: 1` as it was written.
func labelsToStrings(object *yaml.Node) {
	for _, value := range unquotedLabels(object) {
		value.Tag, value.Style = yaml.NodeTagString, yaml.DoubleQuotedStyle
	}
}

// quoteLabels does so in a file's text, where it must: a JSON patch, wherever it points, would turn 1.10 into 1.1.
func quoteLabels(content []byte) []byte {
	if !bytes.Contains(content, []byte("labels")) || !oddScalar.Match(content) {
		return content
	}
	lines := strings.SplitAfter(string(content), "\n")
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for root := new(yaml.Node); decoder.Decode(root) == nil; root = new(yaml.Node) {
		for _, value := range slices.Backward(unquotedLabels(root)) {
			if value.Line > len(lines) {
				continue
			}
			line := []rune(lines[value.Line-1])
			column := min(value.Column-1, len(line))
			if rest, found := strings.CutPrefix(string(line[column:]), value.Value); found {
				lines[value.Line-1] = string(line[:column]) + `"` + value.Value + `"` + rest
			}
		}
	}
	return []byte(strings.Join(lines, ""))
}
