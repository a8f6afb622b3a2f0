package template

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) holdsMarker(n *yaml.Node) bool {
	return d.fragment == nil && len(d.output.values) > 0 && strings.Contains(n.Value, markerPrefix)
}

func (d *decoder) scalar(n *yaml.Node, want Type) (scalar any, err error) {
	if d.holdsMarker(n) {
		scalar, err = d.filledScalar(n, want)
	} else {
		scalar, err = d.constant(n)
	}
	if text, ok := scalar.(string); ok && err == nil {
		err = d.checkText(text)
	}
	return scalar, err
}

func (d *decoder) filledScalar(n *yaml.Node, want Type) (any, error) {
	text, err := d.fillText(n)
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
		return "", safeError("a key must be a scalar")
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
		constant, err := resolve(n)
		if constant == nil && err == nil {
			err = safeError("a key cannot be null")
		}
		if number, ok := constant.(float64); ok {
			return infiniteKeys.Replace(spell(number)), err
		}
		return spell(constant), err
	}
	d.foreignKeys++
	if v := d.marker(n, formBare); v != nil && v.action.kind == printsData && v.root != nil && v.root.Tag == tagString {
		return v.root.Value, d.countFilled(v.root.Value)
	}
	return d.fillText(n)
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

// fillText replaces the markers of a scalar. What it has put in is never searched again.
func (d *decoder) fillText(n *yaml.Node) (string, error) {
	var parts []string
	block := d.blockOf(n)
	rest := n.Value
	for {
		before, v, after := d.output.cutMarker(rest)
		if v == nil {
			break
		}
		if v.form == formFallback && v.isFragment() && v.text != "" && n.Style == 0 {
			return "", safeError("the fragment does not fit among the lines around it")
		}
		before, text, after := v.textIn(n.Style, before, after)
		if block != nil && v.width > block.indent {
			// Indentation past the block's own is part of its text.
			text = strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", v.width-block.indent))
		}
		parts, rest = append(parts, before, text), after
	}
	text := strings.Join(parts, "")
	// A block scalar's final line break is not added to one that the value brings.
	if block == nil || block.keepsBreaks || rest != "\n" || text != "" && !strings.HasSuffix(text, "\n") {
		text += rest
	}
	return text, d.countFilled(text)
}

// textIn returns what v is in a scalar of the given style, and the text around
// it without the rest of the marker's spelling.
func (v *value) textIn(style yaml.Style, before, after string) (string, string, string) {
	opening, closing := v.form.spelling()
	text := v.text
	switch v.action.kind {
	case printsQuoted:
		if v.inOwnQuotes(style) {
			text = v.original
		} else {
			opening, closing = string(v.action.quote), string(v.action.quote)
		}
	case printsEscaped:
		if v.inOwnQuotes(style) {
			text = v.original
		}
	default:
	}
	return strings.TrimSuffix(before, opening), text, strings.TrimPrefix(after, closing)
}

// inOwnQuotes says whether YAML would have undone the action's quoting or escaping.
func (v *value) inOwnQuotes(style yaml.Style) bool {
	if v.action.quote == '"' {
		return style&yaml.DoubleQuotedStyle != 0
	}
	return style&yaml.SingleQuotedStyle != 0
}
