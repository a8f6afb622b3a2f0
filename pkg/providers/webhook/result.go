package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const (
	jsonPathField = settingsPath + ".result.jsonPath"
	pathQuotes    = `"'`
	maxPathLength = 1024
)

func jsonPathOf(settings *v1.WebhookProvider) string {
	if settings.Result == nil {
		return ""
	}
	return settings.Result.JSONPath
}

// selectValue gives the first match of the store's JSONPath in the answer for a reference.
func (s *store) selectValue(ctx context.Context, ref providers.Ref) (any, error) {
	path, err := s.renderPath(ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", jsonPathField, err)
	}
	body, err := s.fetch(ctx, ref)
	if err != nil {
		return nil, err
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	// The parser's own error would quote the answer.
	if !json.Valid(body) || decoder.Decode(&document) != nil {
		return nil, fmt.Errorf("%s: the answer is not JSON", jsonPathField)
	}
	matches := path.SelectLocated(withFloats(document))
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s: matches nothing in the answer", jsonPathField)
	}
	// The members of an object come in no order, and the value must not change from one sync to the next.
	return slices.MinFunc(matches, func(a, b *spec.LocatedNode) int { return a.Path.Compare(b.Path) }).Node, nil
}

// withFloats makes a float of each number that keeps its value as one, since 1.50 is spelled 1.5. Any other keeps its digits.
func withFloats(value any) any {
	switch value := value.(type) {
	case json.Number:
		// A float64 holds any 15 decimal digits.
		const exactDigits = 15
		mantissa, _, _ := strings.Cut(strings.ToLower(value.String()), "e")
		digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
		if number, err := value.Float64(); err == nil && len(digits) <= exactDigits {
			return number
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

func (s *store) renderPath(ref providers.Ref) (*jsonpath.Path, error) {
	text, err := render(jsonPathOf(s.settings), s.values(ref), textsOf(ref).inStrings(pathQuotes))
	if err != nil {
		return nil, err
	}
	// A property may be a part of the path, and each of these multiplies the work.
	syntax := new(stringScanner).scan(text, pathQuotes)
	if len(text) > maxPathLength || strings.Contains(syntax, ",") || strings.Count(syntax, "..") > 1 || strings.Count(syntax, "$") > 1 {
		return nil, fmt.Errorf("the limit is %d bytes, one $, one .. and no comma", maxPathLength)
	}
	path, err := jsonpath.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, errors.New(`does not give a valid JSONPath; write a name with special characters as $["some-name"]`)
	}
	return path, nil
}

// spell writes a value as External Secrets Operator does, so that replacing it changes no Secret, except that no number is rounded.
func spell(value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return []byte{}, nil
	case string:
		return []byte(value), nil
	case float64:
		return strconv.AppendFloat(nil, value, 'f', -1, 64), nil
	case []any:
		if len(value) == 0 {
			return nil, fmt.Errorf("%s: matches an empty list", jsonPathField)
		}
		return spell(value[0])
	}
	return json.Marshal(value)
}

// unwrap gives the content of a JSON string, and any other document as it is.
func unwrap(document []byte) []byte {
	var content string
	if json.Unmarshal(document, &content) != nil {
		return document
	}
	return []byte(content)
}
