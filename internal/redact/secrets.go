package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"inlay.dev/inlay/internal/kube/leaves"
)

// secrets is a set of values in every form that a message may hold them in, with ASCII letters in lower case.
type secrets map[string]struct{}

func (s secrets) add(value string) {
	s.addPrinted(value)
	s.addForm(base64.RawStdEncoding.EncodeToString([]byte(value)))
	s.addForm(base64.RawURLEncoding.EncodeToString([]byte(value)))
	if len(value) >= 3 && len(value) <= maxLength {
		s.addForm(hex.EncodeToString([]byte(value)))
		s.addForm(fmt.Sprintf("%d", []byte(value)))
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		s.addPrinted(string(decoded))
	}
}

func (s secrets) addPrinted(value string) {
	// A string always has a JSON form.
	asJSON, _ := json.Marshal(value)
	for _, inQuotes := range []string{strconv.Quote(value), strconv.QuoteToASCII(value), string(asJSON)} {
		s.addForm(inQuotes[1 : len(inQuotes)-1])
	}
	for _, form := range []string{value, strings.ToLower(value), strings.ToUpper(value), url.QueryEscape(value)} {
		s.addForm(form)
	}
	if number, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil {
		s.addForm(strconv.FormatFloat(number, 'g', -1, 64))
		s.addForm(strconv.FormatFloat(number, 'f', -1, 64))
	}
}

func (s secrets) addForm(form string) {
	if form = strings.TrimSpace(form); form != "" {
		s[lowerASCII(form)] = struct{}{}
	}
}

// addKeys adds the keys of all maps in node, also as they stand inside quotes.
func (s secrets) addKeys(node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			inQuotes := strconv.Quote(key)
			s.addForm(key)
			s.addForm(inQuotes[1 : len(inQuotes)-1])
			s.addKeys(child)
		}
	case []any:
		for _, child := range node {
			s.addKeys(child)
		}
	}
}

// has reports whether text is a part of a secret.
func (s secrets) has(text string) bool {
	for secret := range s {
		if strings.Contains(secret, text) {
			return true
		}
	}
	return false
}

// OldValues gives, as an object for New, the values that live has and its successor, which may be nil, has not.
// The status is left out: it holds the very words that messages about health are made of.
func OldValues(live, successor map[string]any) map[string]any {
	kept := map[string]bool{}
	visitObject(successor, func(leaf string) { kept[leaf] = true })
	live = maps.Clone(live)
	delete(live, "status")
	var old []any
	visitObject(live, func(leaf string) {
		if !kept[leaf] {
			old = append(old, leaf)
		}
	})
	return map[string]any{"values": old}
}

// visitObject visits the leaves that a template can have written.
func visitObject(object map[string]any, visit func(string)) {
	for key, content := range object {
		switch key {
		case "apiVersion", "kind":
		case "metadata":
			metadata, _ := content.(map[string]any)
			visitLeaves([]any{metadata["labels"], metadata["annotations"], metadata["finalizers"]}, visit)
		default:
			visitLeaves(content, visit)
		}
	}
}

func visitLeaves(node any, visit func(string)) {
	for _, leaf := range leaves.All(node) {
		if leaf != nil {
			visit(fmt.Sprint(leaf))
		}
	}
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
