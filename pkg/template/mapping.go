package template

import (
	"maps"

	"go.yaml.in/yaml/v3"
)

// mapping is a map under construction.
type mapping struct {
	fields map[string]any
	// merged holds the keys that only a merge key gave, and which may be given again.
	merged map[string]bool
}

func (d *decoder) mapping(n *yaml.Node, schema Schema) (any, error) {
	m := mapping{fields: make(map[string]any, len(n.Content)/2)}
	for i := 0; i < len(n.Content); i += 2 {
		key, content := n.Content[i], n.Content[i+1]
		var err error
		if v := d.marker(key, formEntries); v != nil {
			err = d.splice(&m, key, v, schema)
		} else if key.Tag == tagMerge && key.Value == "<<" {
			err = d.merge(&m, content, schema)
		} else {
			err = d.entry(&m, key, content, schema)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.fields, nil
}

func (d *decoder) entry(m *mapping, key, content *yaml.Node, schema Schema) error {
	name, err := d.key(key)
	if err != nil {
		return d.fail(key, err)
	}
	field, err := d.child(content, fieldOf(schema, name), pathStep{key: key, name: name, inFragment: d.fragment != nil})
	if err != nil {
		return err
	}
	if !d.put(m, name, field) {
		return d.fail(key, safeError("duplicate key "+d.nameOf(pathStep{key: key, inFragment: d.fragment != nil})))
	}
	return nil
}

func (d *decoder) put(m *mapping, name string, field any) bool {
	if _, exists := m.fields[name]; exists && !m.merged[name] && !d.lastKeyWins {
		return false
	}
	delete(m.merged, name)
	m.fields[name] = field
	return true
}

func (d *decoder) splice(m *mapping, key *yaml.Node, v *value, schema Schema) error {
	fragment, err := d.fill(key, v, schema)
	fields, ok := fragment.(map[string]any)
	if !ok {
		return d.failSplice(key, err)
	}
	for name, field := range fields {
		if !d.put(m, name, field) {
			return d.fail(key, safeError("duplicate key: the fragment has a key that the map already has"))
		}
	}
	return nil
}

// merge handles a `<<` key. Kubernetes lets it replace the keys above it, which
// holds here unless the merged keys come from values.
func (d *decoder) merge(m *mapping, content *yaml.Node, schema Schema) error {
	sources := []*yaml.Node{content}
	if content.Kind == yaml.SequenceNode && d.soleValue(content) == nil {
		sources = content.Content
	}
	foreignBefore := d.foreignKeys
	combined := map[string]any{}
	for i := range sources {
		source := sources[len(sources)-1-i]
		decoded, err := d.node(source, schema)
		if err != nil {
			return err
		}
		fields, ok := decoded.(map[string]any)
		if !ok {
			return d.fail(source, safeError("a << key takes a map or a list of maps"))
		}
		if err := d.expand(len(fields), 0); err != nil {
			return d.fail(source, err)
		}
		maps.Copy(combined, fields)
	}
	if m.merged == nil {
		m.merged = map[string]bool{}
	}
	for name, field := range combined {
		_, exists := m.fields[name]
		if !exists {
			m.merged[name] = true
		}
		if !exists || d.foreignKeys == foreignBefore {
			m.fields[name] = field
		}
	}
	return nil
}
