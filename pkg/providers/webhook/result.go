package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	document, valid := providers.DecodeJSON(body)
	if !valid {
		return nil, fmt.Errorf("%s: the answer is not JSON", jsonPathField)
	}
	matches := path.SelectLocated(document)
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s: matches nothing in the answer", jsonPathField)
	}
	// The members of an object come in no order, and the value must not change from one sync to the next.
	return slices.MinFunc(matches, func(a, b *spec.LocatedNode) int { return a.Path.Compare(b.Path) }).Node, nil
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

// spell takes the first item of a list, as External Secrets Operator does.
func spell(value any) ([]byte, error) {
	switch items, isList := value.([]any); {
	case !isList:
		return providers.Text(value), nil
	case len(items) == 0:
		return nil, fmt.Errorf("%s: matches an empty list", jsonPathField)
	default:
		return spell(items[0])
	}
}

// unwrap gives the content of a JSON string, and any other document as it is.
func unwrap(document []byte) []byte {
	var content string
	if json.Unmarshal(document, &content) != nil {
		return document
	}
	return []byte(content)
}
