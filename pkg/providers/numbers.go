package providers

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// External Secrets Operator passes JSON numbers through a float64, so it writes 1.50 as 1.5 and 1e3 as 1000.
// Its spelling is kept wherever that is the same number. A number that a float64 would round stays as written.

// asFloat reports whether the shortest spelling of the nearest float64 is the same number.
func asFloat(number string) (float64, bool) {
	float, err := strconv.ParseFloat(number, 64)
	return float, err == nil && significantDigits(number) == significantDigits(strconv.FormatFloat(float, 'e', -1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

// DecodeJSON gives a float64 for each number that keeps its value as one, and a json.Number for any other.
// It gives no error, because the parser's would quote the document.
func DecodeJSON(document []byte) (value any, valid bool) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if !json.Valid(document) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return withFloats(value), true
}

func withFloats(value any) any {
	switch value := value.(type) {
	case json.Number:
		if float, isExact := asFloat(value.String()); isExact {
			return float
		}
	case []any:
		for i, item := range value {
			value[i] = withFloats(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withFloats(member)
		}
	}
	return value
}

// Text spells a decoded JSON value: a string unquoted, null empty, a float with no exponent, and anything else as compact JSON with sorted keys.
func Text(value any) []byte {
	switch value := value.(type) {
	case nil:
		return []byte{}
	case string:
		return []byte(value)
	case float64:
		return strconv.AppendFloat(nil, value, 'f', -1, 64)
	}
	// What came from JSON always encodes.
	text, _ := json.Marshal(value)
	return text
}

// ResultText is gjson's Result.String, except that it rounds no number.
func ResultText(result gjson.Result) []byte {
	if result.Type == gjson.Number && result.Raw != "" {
		if _, isExact := asFloat(result.Raw); !isExact {
			return []byte(result.Raw)
		}
	}
	return []byte(result.String())
}
