package sops

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/pkg/providers"
)

// file is a decrypted file. Each of its forms is made on first use.
type file struct {
	// whole is in the file's own format, and object is its values in JSON.
	whole, object func() ([]byte, error)
}

func newFile(document *sops.Document, format sops.Format) *file {
	return &file{
		whole: sync.OnceValues(func() ([]byte, error) { return document.Bytes(format) }),
		object: sync.OnceValues(func() ([]byte, error) {
			object, err := document.JSON()
			if err == nil && format == sops.Binary {
				if _, err := providers.Split(object); err != nil {
					return nil, errors.New("is a binary file with no JSON object in it, so it can only be read whole")
				}
			}
			return object, err
		}),
	}
}

func (f *file) get(property string) ([]byte, error) {
	if property == "" {
		return f.whole()
	}
	object, err := f.object()
	if err != nil {
		return nil, err
	}
	value, found := providers.ExactProperty(object, property)
	switch {
	case found:
		return value, nil
	case manifestFields(object) != nil:
		return nil, fmt.Errorf("has no property %q; in a manifest the path starts with data or stringData", property)
	default:
		return nil, fmt.Errorf("has no property %q", property)
	}
}

func (f *file) extract(property string) (map[string][]byte, error) {
	if property != "" {
		value, err := f.get(property)
		if err != nil {
			return nil, err
		}
		members, err := providers.Split(value)
		if err != nil {
			return nil, fmt.Errorf("has no map at property %q", property)
		}
		return members, nil
	}
	object, err := f.object()
	if err != nil {
		return nil, err
	}
	if fields := manifestFields(object); fields != nil {
		return manifestData(object, fields)
	}
	return providers.Split(object)
}

// dataField is a map of values in a Secret or ConfigMap.
type dataField struct {
	name   string
	base64 bool
}

// manifestFields lists the fields with a manifest's data, of which the later wins. It is nil for any other file.
func manifestFields(object []byte) []dataField {
	if gjson.GetBytes(object, "apiVersion").Str != "v1" {
		return nil
	}
	switch gjson.GetBytes(object, "kind").Str {
	case v1.SecretKind:
		return []dataField{{"data", true}, {"stringData", false}}
	case v1.ConfigMapKind:
		return []dataField{{"data", false}, {"binaryData", true}}
	default:
		return nil
	}
}

func manifestData(object []byte, fields []dataField) (map[string][]byte, error) {
	data := map[string][]byte{}
	for _, field := range fields {
		value := gjson.GetBytes(object, field.name)
		if value.Type == gjson.Null {
			continue
		}
		members, err := providers.Split([]byte(value.Raw))
		if err != nil {
			return nil, fmt.Errorf("is a manifest whose %s is not a map", field.name)
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if data[key] = members[key]; !field.base64 {
				continue
			}
			if data[key], err = base64.StdEncoding.DecodeString(string(members[key])); err != nil {
				return nil, fmt.Errorf("is a manifest whose %s[%q] is not base64", field.name, key)
			}
		}
	}
	return data, nil
}
