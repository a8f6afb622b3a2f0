package paste

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A value on a line of its own is the author's structure, unless it is all that stands under a key or dash and is no list or map.

var (
	anchorOrAlias = regexp.MustCompile(`[&*][\w-]+`)
	// opensNode matches a line that leaves its key's or dash's content to the next.
	opensNode = regexp.MustCompile(`(?::|^\s*-|\s-)(?:\s+[&!]\S*)*(?:\s+#.*)?\s*$`)
)

// staysScalar reports whether a plain scalar that has only values, on their own lines or as fragments, is to be judged as one.
func (f *filler) staysScalar(s scalar) bool {
	inBlock := f.Format == YAML && !s.inFlow
	return (s.role == mapValue || s.role == listItem && inBlock) && f.isScalarLine(f.source(s), inBlock)
}

// isScalarLine judges a piece of the skeleton that has only markers.
func (f *filler) isScalarLine(source string, folds bool) bool {
	parts, text := f.split(source), f.expand(source, Part.pasted)
	has := func(is func(Part) bool) bool { return slices.ContainsFunc(parts, is) }
	switch {
	case strings.ContainsFunc(source, isBreak), strings.TrimSpace(text) == "", has(func(part Part) bool { return part.Escaped != nil }):
		return false
	case hasInnerBreak(strings.TrimRight(text, " ")):
		return folds && Folds(f.expand(source, exact))
	case has(func(part Part) bool { return part.Fragment || hasInnerBreak(part.Text) }):
		return false
	}
	root := parseYAML(f.withoutAliases(text))
	return root == nil || !isCollection(root)
}

// Folds reports whether a text of several lines is no structure, so that reading it as YAML could only run its lines together.
func Folds(text string) bool {
	if !hasInnerBreak(text) {
		return false
	}
	root := parseYAML(text)
	if root == nil {
		// The headers of an encrypted key keep it from parsing.
		return strings.HasPrefix(text, "-----BEGIN ")
	}
	return root.Kind == yaml.ScalarNode && root.Style == 0 && slices.Equal(strings.Fields(root.Value), strings.Fields(text))
}

// withoutAliases puts a map in the place of each alias of one of the document's anchors, so that text parses alone.
func (f *filler) withoutAliases(text string) string {
	if f.anchors == nil {
		f.anchors = map[string]bool{}
		for _, name := range anchorOrAlias.FindAllString(Plain(f.parts), -1) {
			if name[0] == '&' {
				f.anchors["*"+name[1:]] = true
			}
		}
	}
	return anchorOrAlias.ReplaceAllStringFunc(text, func(name string) string {
		if f.anchors[name] {
			return "{}"
		}
		return name
	})
}

// likeliestStrays narrows the values on lines of their own down to those most likely to keep a skeleton from parsing.
// A scalar under its key comes last, so that a fragment elsewhere does not cost it its protection.
func (f *filler) likeliestStrays(lines map[int]string) []int {
	var structure, comments, scalars []int
	opened := false
	for line := range strings.Lines(f.skeleton) {
		content := strings.TrimSpace(line)
		indexes := slices.DeleteFunc(markersIn(content), func(index int) bool { _, own := lines[index]; return !own })
		switch {
		case content == "" || content[0] == '#':
			continue
		case len(indexes) == 0:
		case !opened || !onlyMarkers(content) || !f.isScalarLine(content, true):
			structure = append(structure, indexes...)
		case strings.HasPrefix(f.expand(content, Part.pasted), "#"):
			comments = append(comments, indexes...)
		default:
			scalars = append(scalars, indexes...)
		}
		opened = opensNode.MatchString(content)
	}
	for _, indexes := range [][]int{structure, comments} {
		if len(indexes) > 0 {
			return indexes
		}
	}
	return scalars
}
