package template

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	tagString = "!!str"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagBool   = "!!bool"
	tagNull   = "!!null"
	tagBinary = "!!binary"
	tagMerge  = "!!merge"
)

// decimal leaves out leading zeros: 0644 is 420 to YAML and 644 to most readers.
var decimal = regexp.MustCompile(`^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)

// typed gives an unquoted value the type that its field declares.
func typed(text string, want Type) (any, error) {
	// A value saved from a file often ends in a line break.
	word := strings.TrimSpace(text)
	switch want {
	case TypeString:
		return text, nil
	case TypeInteger:
		if whole, err := strconv.ParseInt(word, 10, 64); err == nil && decimal.MatchString(word) {
			return whole, nil
		}
		return nil, safeError("an integer is needed, in decimal digits without leading zeros")
	case TypeNumber:
		if number, err := strconv.ParseFloat(word, 64); err == nil && decimal.MatchString(word) {
			if whole, err := strconv.ParseInt(word, 10, 64); err == nil {
				return whole, nil
			}
			return wholeIfExact(number), nil
		}
		return nil, safeError("a number is needed, in decimal digits without leading zeros")
	case TypeBoolean:
		if truth, ok := boolean(word); ok {
			return truth, nil
		}
		return nil, safeError("true or false is needed")
	case TypeIntOrString:
		if whole, ok := canonical(text).(int64); ok {
			return whole, nil
		}
		return text, nil
	case TypeObject, TypeArray:
		return nil, misfitError("an " + string(want) + " is needed, but a value is one scalar; write | fromJson | toJson for JSON, or | nindent for YAML")
	default:
		return canonical(text), nil
	}
}

// canonical makes a number or boolean only of text that it would print as again.
func canonical(text string) any {
	if text == "true" || text == "false" {
		return text == "true"
	}
	if text == "" || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return text
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(whole, 10) == text {
		return whole
	}
	number, err := strconv.ParseFloat(text, 64)
	if err == nil && strings.Contains(text, ".") && strconv.FormatFloat(number, 'f', -1, 64) == text {
		return number
	}
	return text
}

func typeOfTag(tag string) Type {
	switch tag {
	case tagInt:
		return TypeInteger
	case tagFloat:
		return TypeNumber
	case tagBool:
		return TypeBoolean
	}
	return TypeString
}

// boolean knows the words of YAML 1.1.
func boolean(word string) (truth, ok bool) {
	switch word {
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

// constant reads a scalar without markers as it would be after a trip through JSON.
func (d *decoder) constant(n *yaml.Node) (any, error) {
	constant, err := resolve(n)
	if err != nil {
		return nil, err
	}
	if d.onlyStrings {
		if _, isFloat := constant.(float64); isFloat && d.fragment != nil && d.fragment.kind == dataPiece {
			return n.Value, nil
		}
		return spell(constant), nil
	}
	switch number := constant.(type) {
	case uint64:
		if d.keepDigits {
			return json.Number(spell(number)), nil
		}
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, safeError("JSON has no infinity and no NaN")
		}
		if d.keepDigits && math.Abs(number) >= math.MaxInt64 && wholeDigits.MatchString(n.Value) {
			return json.Number(n.Value), nil
		}
		return wholeIfExact(number), nil
	}
	return constant, nil
}

var wholeDigits = regexp.MustCompile(`^-?[1-9]\d*$`)

// wholeIfExact gives an int64 where JSON would spell the number as one.
func wholeIfExact(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole
		}
	}
	return number
}

// resolve reads a scalar by the rules of YAML 1.1. A date stays text.
func resolve(n *yaml.Node) (any, error) {
	if truth, ok := boolean(n.Value); ok && (n.Style == 0 || n.Tag == tagBool) {
		return truth, nil
	}
	switch n.Tag {
	case tagBinary:
		return decodeBinary(n.Value)
	case tagInt, tagFloat, tagBool, tagNull:
		var constant any
		if n.Decode(&constant) != nil {
			return nil, safeError("the text does not fit its tag")
		}
		if whole, ok := constant.(int); ok {
			return int64(whole), nil
		}
		return constant, nil
	}
	return n.Value, nil
}

func decodeBinary(text string) (any, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, safeError("!!binary needs base64")
	}
	return string(data), nil
}

// spell turns a constant into a key or a string as Kubernetes' YAML library does.
func spell(constant any) string {
	switch constant := constant.(type) {
	case string:
		return constant
	case bool:
		return strconv.FormatBool(constant)
	case int64:
		return strconv.FormatInt(constant, 10)
	case uint64:
		return strconv.FormatUint(constant, 10)
	case float64:
		return strconv.FormatFloat(constant, 'g', -1, 32)
	}
	return ""
}
