package build

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// plainValue converts a node as printing and parsing it again would, which is kustomize's way and takes a sixth of a build.
// It reports false for all that might not come through that unchanged.
func plainValue(node *yaml.Node) (value any, plain bool) {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode && tag == yaml.NodeTagMap:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, plain := plainValue(node.Content[i])
			name, isText := key.(string)
			if _, repeated := fields[name]; repeated || !plain || !isText {
				return nil, false
			}
			if fields[name], plain = plainValue(node.Content[i+1]); !plain {
				return nil, false
			}
		}
		return fields, true
	case node.Kind == yaml.SequenceNode && tag == yaml.NodeTagSeq:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			if items[i], plain = plainValue(item); !plain {
				return nil, false
			}
		}
		return items, true
	case node.Kind != yaml.ScalarNode:
	case tag == yaml.NodeTagString:
		indented := strings.Contains(node.Value, "\n") && strings.TrimSpace(node.Value[:1]) == ""
		return node.Value, node.Style&yaml.FoldedStyle == 0 && !indented && node.Value != "<<" && utf8.ValidString(node.Value)
	case tag == yaml.NodeTagBool:
		return node.Value == "true", node.Style == 0 && (node.Value == "true" || node.Value == "false")
	case tag == yaml.NodeTagInt:
		number, err := strconv.ParseInt(node.Value, 10, 64)
		return number, node.Style == 0 && err == nil && strconv.FormatInt(number, 10) == node.Value
	}
	return nil, false
}
