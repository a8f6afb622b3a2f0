package template

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/paste"
)

// decoder turns parsed YAML into plain data, and fills in the values in one pass.
// Constants read as in Kubernetes' YAML library, which follows YAML 1.1.
type decoder struct {
	output *output
	meter  *meter
	tracer *tracer
	// embedder, if set, fills the documents inside strings, and notes has what it has said.
	embedder *embedder
	notes    []Note
	// onlyStrings makes a map of strings.
	onlyStrings bool
	// lastKeyWins allows duplicate keys.
	lastKeyWins bool
	// keepDigits gives json.Number for whole numbers past int64.
	keepDigits bool

	path  []pathStep
	depth int
	// fragment is the value whose nodes are being read.
	fragment *value
	// foreignKeys counts the keys and fragments that came from values.
	foreignKeys int

	blocks map[*yaml.Node]*blockScalar

	aliasDepth, aliasedNodes, aliasedBytes int
}

func (d *decoder) document(root *yaml.Node, schema Schema) (any, error) {
	if root == nil {
		return nil, nil //nolint:nilnil // An empty document is null.
	}
	// A value that is the whole document is a fragment where no scalar could go.
	v := d.soleValue(root)
	if want := typeOf(schema); v != nil && (want == TypeObject || want == TypeArray) {
		return d.fill(root, v, schema)
	}
	return d.node(root, schema)
}

func (d *decoder) node(n *yaml.Node, schema Schema) (any, error) {
	d.depth++
	defer func() { d.depth-- }()
	if err := d.checkNode(n); err != nil {
		return nil, d.fail(n, err)
	}
	if v := d.soleValue(n); v != nil && v.isFragment() {
		return d.fill(n, v, schema)
	}
	if n.Kind == yaml.AliasNode {
		d.aliasDepth++
		defer func() { d.aliasDepth-- }()
		return d.node(n.Alias, schema)
	}
	if err := d.checkShape(n, schema); err != nil {
		return nil, d.fail(n, err)
	}
	switch n.Kind {
	case yaml.MappingNode:
		return d.mapping(n, schema)
	case yaml.SequenceNode:
		return d.sequence(n, schema)
	default:
		scalar, err := d.scalar(n, typeOf(schema))
		return scalar, d.fail(n, err)
	}
}

// checkNode applies the limits, and keeps values out of tags and anchors.
func (d *decoder) checkNode(n *yaml.Node) error {
	if d.depth > maxDepth {
		return errDepthLimit
	}
	if d.fragment == nil && (strings.Contains(n.Anchor, markerPrefix) || strings.Contains(n.Tag, markerPrefix)) {
		return misfitError("a value cannot be part of a tag or an anchor; put quotes around it")
	}
	if d.aliasDepth > 0 {
		return d.expand(1, len(n.Value))
	}
	return nil
}

// expand counts what aliases and merge keys copy.
func (d *decoder) expand(nodes, bytes int) error {
	d.aliasedNodes += nodes
	d.aliasedBytes += bytes
	if d.aliasedNodes > maxAliased || d.aliasedBytes > maxAliasedBytes {
		return errAliasLimit
	}
	return d.meter.spend(cost{steps: 2 * float64(nodes), memory: float64(nodes*bytesPerItem + bytes)})
}

func (d *decoder) checkShape(n *yaml.Node, schema Schema) error {
	switch want := typeOf(schema); {
	case want == TypeString && n.Kind != yaml.ScalarNode && (d.onlyStrings || d.isSpelled(n)):
		return errNeedsString
	case d.onlyStrings && want == TypeObject && n.Kind != yaml.MappingNode && n.Tag != tagNull:
		return misfitError(`a map of strings is needed, such as "key: value"`)
	}
	return nil
}

// isSpelled reports whether a node starts with, or is a plain scalar that holds, text that an action has printed for the author.
func (d *decoder) isSpelled(n *yaml.Node) bool {
	if d.fragment != nil || len(d.output.spelled) == 0 || d.meter.spend(cost{steps: float64(n.Column) / 64}) != nil {
		return false
	}
	start := d.output.offsetOf(n.Line, n.Column)
	return d.output.isSpelled(start, start+max(len(n.Value), 1))
}

// soleValue returns the value whose marker, in any form, is all of a node.
func (d *decoder) soleValue(n *yaml.Node) *value {
	switch {
	case n.Kind == yaml.MappingNode && len(n.Content) == 2:
		return d.marker(n.Content[0], formEntries)
	case n.Kind == yaml.SequenceNode && len(n.Content) == 1:
		return d.marker(n.Content[0], formItems)
	}
	if v := d.marker(n, formBare); v != nil {
		return v
	}
	return d.marker(n, formFallback)
}

// marker returns the value that a plain scalar stands for, if it has that form.
func (d *decoder) marker(n *yaml.Node, f form) *value {
	if d.fragment != nil || n.Kind != yaml.ScalarNode || n.Style != 0 || !strings.HasPrefix(n.Value, markerPrefix) {
		return nil
	}
	if _, v, after := d.output.cutMarker(n.Value); v != nil && after == "" && v.form == f {
		return v
	}
	return nil
}

// fill reads the fragment that takes the place of n.
func (d *decoder) fill(n *yaml.Node, v *value, schema Schema) (any, error) {
	d.foreignKeys++
	// Where only a string can go, a value stays its text and a collection becomes its JSON or YAML.
	var root *yaml.Node
	var err error
	if typeOf(schema) != TypeString || v.kind == dataPiece {
		root, err = v.fragment(d.output, d.meter)
	}
	isText := typeOf(schema) == TypeString && (root == nil || root.Kind != yaml.ScalarNode)
	if typeOf(schema) == TypeUnknown && v.kind != dataPiece && !isLimit(err) && (root == nil || root.Kind == yaml.ScalarNode) {
		// Lines that are no structure, such as a PEM, must not be run together.
		isText = paste.Folds(v.parts.dedent(v.width).String())
	}
	if isText && !isLimit(err) {
		text, err := d.embed(v.parts.dedent(v.width).at(v.offset))
		return text, d.fail(n, cmp.Or(err, d.checkText(text), d.countFilled(text)))
	}
	d.fragment = v
	defer func() { d.fragment = nil }()
	switch {
	case isLimit(err):
		return nil, d.fail(n, err)
	case err != nil:
		return nil, d.fail(n, safeError("the value is used as a fragment: "+err.Error()))
	case root == nil:
		return nil, nil //nolint:nilnil // An empty fragment is null.
	}
	return d.node(root, schema)
}

func (d *decoder) sequence(n *yaml.Node, schema Schema) (any, error) {
	items := make([]any, 0, len(n.Content))
	for _, child := range n.Content {
		if v := d.marker(child, formItems); v != nil {
			fragment, err := d.fill(child, v, schema)
			spliced, ok := fragment.([]any)
			if !ok {
				return nil, d.failSplice(child, err)
			}
			items = append(items, spliced...)
			continue
		}
		item, err := d.child(child, itemOf(schema), pathStep{index: len(items)})
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (d *decoder) failSplice(n *yaml.Node, err error) error {
	if err != nil {
		return err
	}
	return d.fail(n, errNeedsString)
}

func (d *decoder) child(n *yaml.Node, schema Schema, step pathStep) (any, error) {
	d.path = append(d.path, step)
	defer func() { d.path = d.path[:len(d.path)-1] }()
	return d.node(n, schema)
}
