package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/plaintext"
)

// document is one YAML document or JSON value of a file.
type document struct {
	start  Position
	text   []byte
	isJSON bool
}

var (
	marker = regexp.MustCompile(`^(?:---|\.\.\.)(?:\s|$)`)
	// syntaxError matches the parser's fixed phrases. Its other errors quote the input.
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:found|did not|could not|mapping|block|control|exceeded|document contains) .*)`)
	misplaced   = regexp.MustCompile(`^did not find expected (?:key|'-' indicator|node content)`)
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// split finds the documents without parsing YAML, so that a broken one does not hide those after it.
func split(name string, data []byte) ([]document, error) {
	data = []byte(lineEnds.Replace(string(plaintext.Decode(data))))
	if documents := splitJSON(name, data); documents != nil {
		return documents, nil
	}

	documents := []document{{start: Position{name, 1}}}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		// Files that were joined keep their byte-order marks.
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &Error{Position{name, number}, errors.New("is not UTF-8 text; save the file as UTF-8")}
		}
		if marker.Match(line) {
			documents = append(documents, document{start: Position{name, number}})
			line = line[len("---"):]
		}
		last := &documents[len(documents)-1]
		if bytes.HasPrefix(line, []byte("%YAML ")) || len(last.text) == 0 && len(bytes.TrimSpace(line)) == 0 {
			line = []byte("\n")
		}
		last.text = append(last.text, line...)
	}
	return documents, nil
}

// splitJSON gives nil unless data is a stream of JSON objects or arrays. JSON has escapes that the YAML parser lacks.
func splitJSON(name string, data []byte) (documents []document) {
	if text := bytes.TrimSpace(data); len(text) == 0 || text[0] != '{' && text[0] != '[' || !utf8.Valid(text) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	line, counted := 1, 0
	for {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case errors.Is(err, io.EOF):
			return documents
		case err != nil:
			return nil
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(data[counted:start], []byte("\n")), start
		documents = append(documents, document{start: Position{name, line}, text: value, isJSON: true})
	}
}

func (d document) position(line int) Position {
	return Position{d.start.File, d.start.Line + max(line, 1) - 1}
}

// tree gives the document's nodes, which know their lines. It is nil for an empty document.
func (d document) tree() (*yamlnode.Node, error) {
	decoder := yamlnode.NewDecoder(bytes.NewReader(d.text))
	var root, rest yamlnode.Node
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err == nil {
		// The parser stops where the first value ends, and what follows must not be lost in silence.
		if err = decoder.Decode(&rest); errors.Is(err, io.EOF) {
			return root.Content[0], d.checkKeys(root.Content[0])
		}
	}
	if d.isJSON {
		return &yamlnode.Node{}, nil
	}
	return nil, d.syntaxError(err)
}

func (d document) syntaxError(err error) error {
	message := fmt.Sprint(err)
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		return &Error{d.position(d.faultyLine(line, match[2])), errors.New("invalid YAML: " + match[2] + d.hint())}
	}
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		return d.aliasError(match[1])
	}
	if strings.Contains(message, "anchor") {
		return &Error{d.start, errors.New("invalid YAML: an alias has no anchor or contains itself; quote a value that starts with *")}
	}
	return &Error{d.start, errors.New("invalid YAML: a value does not fit its tag, or JSON cannot hold it")}
}

// faultyLine corrects the line of a fault in the structure. The parser gives that above the start of the map or list that holds it.
func (d document) faultyLine(line int, phrase string) int {
	switch {
	case strings.HasPrefix(phrase, "did not find expected ','"):
		return line + 1
	case misplaced.MatchString(phrase):
		// The older parser gives the line above the fault itself.
		_, err := yaml.YAMLToJSON(d.text)
		if match := syntaxError.FindStringSubmatch(fmt.Sprint(err)); match != nil && match[2] == phrase {
			line, _ = strconv.Atoi(match[1])
			return line + 1
		}
	}
	return line
}

// hints name what pasting leaves in a file, since the parser's own words do not.
var hints = []struct {
	sign *regexp.Regexp
	text string
}{
	{regexp.MustCompile("(?m)^```"), " (take out the Markdown fence)"},
	{regexp.MustCompile(`(?m)^ *\t`), " (indent with spaces, not tabs)"},
	{regexp.MustCompile(`(?m)(?:^ *|:)\x{A0}`), " (replace the no-break spaces)"},
	{regexp.MustCompile(`(?m)^\s*//`), " (// starts no comment in YAML or JSON)"},
}

func (d document) hint() string {
	for _, hint := range hints {
		if hint.sign.Match(d.text) {
			return hint.text
		}
	}
	return ""
}

func (d document) checkKeys(node *yamlnode.Node) error {
	if node.Kind == yamlnode.MappingNode {
		lines := make(map[string]int, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			first, repeated := lines[key.Value]
			switch {
			case key.Kind == yamlnode.MappingNode || key.Kind == yamlnode.SequenceNode:
				return &Error{d.position(key.Line), errors.New("a key must be text; quote a value that starts with {{")}
			case strings.HasPrefix(key.Value, "\u00A0"):
				return &Error{d.position(key.Line), errors.New("the line is indented with no-break spaces")}
			case repeated && key.Value != "<<":
				return &Error{d.position(key.Line), fmt.Errorf("repeats the key of line %d", d.position(first).Line)}
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := d.checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}
