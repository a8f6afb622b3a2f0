package manifests

import (
	"regexp"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

// step matches the first step of a field's path: .key, [2], [key] or ["key"].
var step = regexp.MustCompile(`^(?:\.?([\w/-]+)|\["([^"]*)"\]|\[([^\]]*)\])`)

// Locate gives the line of a field in the document that holds a line of a file. field is a path such as spec.data[2].key,
// and other text may follow it. Where the file lacks the field, the line is that of the nearest one above it.
func Locate(data []byte, line int, field string) int {
	documents, _ := split("", data)
	for i, source := range documents {
		if i+1 < len(documents) && documents[i+1].start.Line <= line {
			continue
		}
		node, _ := source.tree()
		for match := step.FindStringSubmatch(field); match != nil && node != nil; match = step.FindStringSubmatch(field) {
			field = strings.TrimPrefix(field, match[0])
			var key *yamlnode.Node
			if key, node = member(node, match[1]+match[2]+match[3]); key != nil {
				line = source.position(key.Line).Line
			}
		}
		break
	}
	return line
}

// member gives a map's key and value, or a list's item twice.
func member(node *yamlnode.Node, name string) (key, value *yamlnode.Node) {
	if index, err := strconv.Atoi(name); err == nil && node.Kind == yamlnode.SequenceNode && index >= 0 && index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	for i := 0; node.Kind == yamlnode.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}
