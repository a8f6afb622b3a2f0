package targets

import (
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

// maxKeyValueSize is Kubernetes' limit on all the values of a Secret or ConfigMap.
const maxKeyValueSize = 1 << 20

// keyContent is one key of a Secret or ConfigMap.
type keyContent struct {
	bytes string
	// binary keeps a key that a template put in binaryData there, even if it is text.
	binary bool
}

// addKeyValueField takes a top-level field of a Secret or ConfigMap. Under data it expects plain bytes.
func (d *draft) addKeyValueField(origin, field string, value any) error {
	secret := d.target.IsSecret()
	switch {
	case field == "data", field == "stringData" && secret:
		return d.addKeys(value, false)
	case field == "binaryData" && !secret:
		return d.addKeys(value, true)
	case field == "immutable":
		if _, isBoolean := value.(bool); !isBoolean {
			return errors.New("immutable must be true or false")
		}
	case field == "type" && secret:
		if name, isString := value.(string); !isString || !utf8.ValidString(name) {
			return errors.New("type must be a string")
		}
		d.credentialOrigin = origin
	case secret:
		return errors.New("a Secret has only the fields apiVersion, kind, metadata, type, data, stringData and immutable")
	default:
		return errors.New("a ConfigMap has only the fields apiVersion, kind, metadata, data, binaryData and immutable")
	}
	d.object.Object[field] = value
	return nil
}

func (d *draft) addKeys(value any, encoded bool) error {
	return eachText("the data", value, func(key, text string) error {
		if len(validation.IsConfigMapKey(key)) > 0 {
			return fmt.Errorf("a %s's key must be at most 253 ASCII letters, digits, '-', '_' and '.', and neither be '.' nor start with '..'", d.target.Kind)
		}
		if encoded {
			decoded, err := base64.StdEncoding.DecodeString(text)
			if err != nil {
				return errors.New("a value is not base64; encode it with b64enc")
			}
			text = string(decoded)
		}
		d.keys[key] = keyContent{bytes: text, binary: encoded}
		return nil
	})
}

func (d *draft) finishKeys() error {
	size := 0
	for key, content := range d.keys {
		if size += len(content.bytes); size > maxKeyValueSize {
			return fmt.Errorf("spec.target: the values are larger than Kubernetes' limit of 1 MiB for a %s", d.target.Kind)
		}
		field, text := "data", content.bytes
		if d.target.IsConfigMap() && (content.binary || !utf8.ValidString(text)) {
			field = "binaryData"
		}
		if d.target.IsSecret() || field == "binaryData" {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		entries, started := d.object.Object[field].(map[string]any)
		if !started {
			entries = map[string]any{}
			d.object.Object[field] = entries
		}
		entries[key] = text
	}
	return nil
}
