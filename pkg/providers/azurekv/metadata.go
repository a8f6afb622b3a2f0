package azurekv

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// metadata is an object's tags and, unless the store sets useAzureSDK, its times.
type metadata map[string]string

func (s *store) metadata(read object) metadata {
	all := metadata(maps.Clone(read.tags))
	for name, moment := range read.times {
		if moment != nil && !s.useAzureSDK {
			all["attribute."+name] = moment.UTC().Format(time.RFC3339)
		}
	}
	return all
}

// get gives all tags, one of them, or with `<tag>.<path>` a part of one that holds JSON.
func (m metadata) get(property string) ([]byte, error) {
	if property == "" {
		return json.Marshal(m)
	}
	if value, found := m[property]; found {
		return []byte(value), nil
	}
	tag, path, _ := strings.Cut(property, ".")
	if value, found := pick([]byte(m[tag]), path); found {
		return value, nil
	}
	return nil, fmt.Errorf("has no tag %q", property)
}

// extract names each tag `<name>_<tag>`, and each member of one that holds an object of strings `<name>_<tag>_<member>`.
func (m metadata) extract(name, property string) (map[string][]byte, error) {
	values := map[string][]byte{}
	// The order settles a clash the same way each time.
	for _, tag := range slices.Sorted(maps.Keys(m)) {
		var members map[string]string
		if json.Unmarshal([]byte(m[tag]), &members) != nil {
			values[name+"_"+tag] = []byte(m[tag])
			continue
		}
		for member, value := range members {
			values[name+"_"+tag+"_"+member] = []byte(value)
		}
	}
	if property == "" {
		return values, nil
	}
	value, err := m.get(property)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{name + "_" + property: value}, nil
}
