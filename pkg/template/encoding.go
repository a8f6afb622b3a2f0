package template

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	gotemplate "text/template"

	"sigs.k8s.io/yaml"
)

func encodingFunctions() gotemplate.FuncMap {
	return gotemplate.FuncMap{
		"hexdec":       hexdec,
		"toYaml":       toYAML,
		"fromYaml":     fromYAML,
		"mustFromJson": fromJSON,
		"fromJson": func(text string) (any, error) {
			data, err := fromJSON(text)
			if !isLimit(err) {
				// Templates test for JSON by whether this gives nothing.
				err = nil
			}
			return data, err
		},
	}
}

func hexdec(text string) (string, error) {
	data, err := hex.DecodeString(text)
	if err != nil {
		return "", safeError("the input is not an even number of hexadecimal digits")
	}
	return string(data), nil
}

func toYAML(data any) (string, error) {
	text, err := json.Marshal(data)
	if err != nil {
		return "", err
	}
	// The library reads the JSON as YAML, which refuses or folds some characters unless they are escaped.
	var escaped strings.Builder
	for _, r := range string(text) {
		if isUnreadable(r) || r == '\uFEFF' {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	text, err = yaml.JSONToYAML([]byte(escaped.String()))
	return strings.TrimSuffix(string(text), "\n"), err
}

// fromYAML reports bad input under the key Error, as Helm's function does.
func fromYAML(text string) (map[string]any, error) {
	// The call is paid for already.
	d := decoder{output: &output{}, meter: &meter{}, lastKeyWins: true, keepDigits: true}
	var data any
	root, err := parseFirstDocument(text, d.meter)
	if err == nil {
		data, err = d.document(root, nil)
	}
	fields, isMap := data.(map[string]any)
	switch {
	case isLimit(err):
		return nil, err
	case err != nil || !isMap && data != nil:
		fields = map[string]any{"Error": "the input is not a YAML map"}
	case data == nil:
		fields = map[string]any{}
	}
	return fields, nil
}

func fromJSON(text string) (any, error) {
	const errNotJSON safeError = "the input is not valid JSON"
	reader := json.NewDecoder(strings.NewReader(text))
	reader.UseNumber()
	var data any
	if reader.Decode(&data) != nil {
		return nil, errNotJSON
	}
	if _, err := reader.Token(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return readNumbers(data, 0)
}

// readNumbers keeps whole numbers whole: as int64 or, past that, as their digits.
func readNumbers(data any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errDepthLimit
	}
	var err error
	switch data := data.(type) {
	case json.Number:
		return readNumber(data)
	case []any:
		for i, item := range data {
			if data[i], err = readNumbers(item, depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, field := range data {
			if data[key], err = readNumbers(field, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

func readNumber(digits json.Number) (any, error) {
	if whole, err := digits.Int64(); err == nil {
		return whole, nil
	}
	number, err := digits.Float64()
	switch {
	case err != nil:
		return nil, safeError("a number in the input is out of range")
	case wholeDigits.MatchString(string(digits)):
		return digits, nil
	}
	return wholeIfExact(number), nil
}
