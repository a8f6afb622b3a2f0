package template

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

func (d *decoder) holdsMarker(n *yaml.Node) bool {
	return d.fragment == nil && len(d.output.values) > 0 && strings.Contains(n.Value, markerPrefix)
}

func (d *decoder) scalar(n *yaml.Node, want Type) (scalar any, err error) {
	switch {
	case d.holdsMarker(n):
		scalar, err = d.filledScalar(n, want)
	case d.fragment != nil && d.tracer.lookUp(n.Value) != nil:
		// toYaml was given a string that the template had put together.
		scalar, err = d.embed(d.tracer.lookUp(n.Value).at(d.fragment.offset))
	case want == TypeString && d.isSpelledWord(n):
		scalar = n.Value
	default:
		scalar, err = d.constant(n)
	}
	if text, ok := scalar.(string); ok && err == nil {
		err = d.checkText(text)
	}
	return scalar, err
}

// isSpelledWord reports whether an action has printed a number or boolean, such as a default, which is text where only text can go.
func (d *decoder) isSpelledWord(n *yaml.Node) bool {
	return n.Style == 0 && n.Tag != tagNull && d.isSpelled(n)
}

// embed gives the text of the string at the decoder's path.
func (d *decoder) embed(s spelling) (string, error) {
	if d.embedder == nil {
		return s.String(), nil
	}
	path := make(fieldpath.Path, len(d.path))
	for i, step := range d.path {
		path[i] = fieldpath.Step{Key: step.name, Index: step.index, IsIndex: step.key == nil}
	}
	text, notes, err := d.embedder.fill(path, s)
	d.notes = append(d.notes, notes...)
	return text, err
}

func (d *decoder) filledScalar(n *yaml.Node, want Type) (any, error) {
	s, err := d.fillPieces(n, want)
	if err != nil {
		return nil, err
	}
	text, err := d.embed(s)
	switch {
	case err != nil:
		return nil, err
	case n.Style&yaml.TaggedStyle != 0 && n.Tag == tagBinary:
		return decodeBinary(text)
	case d.onlyStrings:
		return text, nil
	case n.Style&yaml.TaggedStyle != 0:
		return typed(text, typeOfTag(n.Tag))
	case n.Style != 0:
		return text, nil
	}
	if v := d.marker(n, formBare); v != nil && v.number != "" && want != TypeString {
		text = v.number
	}
	return typed(text, want)
}

func (d *decoder) key(n *yaml.Node) (string, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
		d.aliasDepth++
		defer func() { d.aliasDepth-- }()
	}
	if err := d.checkNode(n); err != nil {
		return "", err
	}
	if n.Kind != yaml.ScalarNode {
		return "", misfitError("a key must be a scalar")
	}
	name, err := d.keyText(n)
	if err == nil && !utf8.ValidString(name) {
		err = safeError("a key holds bytes that are not UTF-8")
	}
	return name, err
}

var infiniteKeys = strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")

func (d *decoder) keyText(n *yaml.Node) (string, error) {
	if !d.holdsMarker(n) {
		if d.isSpelledWord(n) {
			return n.Value, nil
		}
		constant, err := resolve(n)
		if constant == nil && err == nil {
			err = misfitError("a key cannot be null")
		}
		if number, ok := constant.(float64); ok {
			return infiniteKeys.Replace(spell(number)), err
		}
		return spell(constant), err
	}
	d.foreignKeys++
	if v := d.marker(n, formBare); v != nil && v.kind == dataPiece && v.root != nil && v.root.Tag == tagString {
		return v.root.Value, d.countFilled(v.root.Value)
	}
	s, err := d.fillPieces(n, TypeUnknown)
	return s.String(), err
}

func (d *decoder) checkText(text string) error {
	if !d.onlyStrings && !utf8.ValidString(text) {
		return safeError("the value holds bytes that are not UTF-8; encode it with b64enc")
	}
	return nil
}

// countFilled counts a value again each time an alias repeats it.
func (d *decoder) countFilled(text string) error {
	if d.aliasDepth == 0 {
		return nil
	}
	return d.expand(0, len(text))
}

// fillPieces replaces the markers of a scalar. What it has put in is never searched again.
func (d *decoder) fillPieces(n *yaml.Node, want Type) (s spelling, err error) {
	block := d.blockOf(n)
	rest := n.Value
	for {
		before, v, after := d.output.cutMarker(rest)
		if v == nil {
			break
		}
		opening, closing := v.form.spelling()
		before, rest = strings.TrimSuffix(before, opening), strings.TrimPrefix(after, closing)
		s = append(s, authorText(before)...)
		switch {
		case v.form == formFallback && v.isFragment() && v.text != "" && n.Style == 0:
			return nil, misfitError("the fragment does not fit among the lines around it")
		case block == nil && (v.breakBefore && len(s) > 0 || v.breakAfter && rest != ""):
			return nil, errFolded
		case n.Style == 0:
			if err := v.checkUnquoted(len(s) == 0, want, d.meter); err != nil {
				return nil, err
			}
		}
		s = append(s, v.piecesIn(n.Style, block).at(v.offset)...)
	}
	// A block scalar's final line break is not added to one that the value brings.
	if block == nil || block.keepsBreaks || rest != "\n" || !s.endsLine() {
		s = append(s, authorText(rest)...)
	}
	if d.aliasDepth > 0 {
		err = d.countFilled(s.String())
	}
	return s, err
}

// endsLine is true for an empty text too.
func (s spelling) endsLine() bool {
	for _, p := range slices.Backward(s) {
		if p.text != "" {
			return strings.HasSuffix(p.text, "\n")
		}
	}
	return true
}

// piecesIn returns what v is in a scalar of the given style.
func (v *value) piecesIn(style yaml.Style, block *blockScalar) spelling {
	switch {
	case v.quote == '"' && style&yaml.DoubleQuotedStyle != 0, v.quote == '\'' && style&yaml.SingleQuotedStyle != 0:
		return v.inner
	case block != nil:
		// Indentation past the block's own is part of its text.
		return v.parts.dedent(min(v.width, block.indent))
	}
	return v.parts.dedent(v.width)
}
