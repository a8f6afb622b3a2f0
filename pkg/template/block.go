package template

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockScalar is what the parser does not tell about a | or > scalar.
type blockScalar struct {
	// indent is how many spaces the parser took from each line.
	indent      int
	keepsBreaks bool
}

var keepHeader = regexp.MustCompile(`^([!&]\S*\s+)*[|>]\d?\+`)

// blockOf looks up a scalar with markers in the output, once however many aliases
// repeat it. It gives nil for any other style.
func (d *decoder) blockOf(n *yaml.Node) *blockScalar {
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
		return nil
	}
	if d.blocks == nil {
		d.blocks = map[*yaml.Node]*blockScalar{}
	}
	if d.blocks[n] == nil {
		text := d.output.String()
		block := &blockScalar{keepsBreaks: keepHeader.MatchString(text[d.output.offsetOf(n.Line, n.Column):])}
		if before, first, _ := d.output.cutMarker(n.Value); first != nil {
			block.indent = max(0, lastLineIndent(text[:first.start])-lastLineIndent(before))
		}
		d.blocks[n] = block
	}
	return d.blocks[n]
}

func lastLineIndent(text string) int {
	return leadingSpaces(text[strings.LastIndexByte(text, '\n')+1:])
}
