package template

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// lineBreaks are the characters that end a line in YAML 1.1.
const lineBreaks = "\n\r\u0085\u2028\u2029"

// yamlError is a failure to parse YAML, in words that do not depend on the text.
type yamlError struct {
	line  int
	cause string
}

func (e *yamlError) Error() string { return "invalid YAML: " + e.cause }

// parseCost goes by the characters that can start a node.
func parseCost(text string) cost {
	nodes := 1
	for _, indicator := range []string{":", ",", "- ", "-\t", "?", "[", "{", "#", "\n", "\r", "\u0085", "\u2028", "\u2029"} {
		nodes += strings.Count(text, indicator)
	}
	return cost{steps: 30 + float64(len(text))/8 + 8*float64(nodes), memory: 200 * float64(nodes)}
}

// parseFirstDocument ignores further documents, as Kubernetes' YAML library does.
func parseFirstDocument(text string, m *meter) (*yaml.Node, error) {
	if err := m.spend(parseCost(text)); err != nil {
		return nil, err
	}
	root, err := nextDocument(yaml.NewDecoder(strings.NewReader(text)), text)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return root, err
}

// parseOnlyDocument refuses a second document, which would be lost. Empty ones do not count.
func parseOnlyDocument(text string, m *meter) (*yaml.Node, error) {
	if err := m.spend(parseCost(text)); err != nil {
		return nil, err
	}
	var only *yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		root, err := nextDocument(documents, text)
		switch {
		case errors.Is(err, io.EOF):
			return only, nil
		case err != nil:
			return nil, err
		case root.Tag == tagNull && root.Value == "" && root.Anchor == "":
		case only != nil:
			return nil, &yamlError{root.Line, "there is more than one document"}
		default:
			only = root
		}
	}
}

func nextDocument(documents *yaml.Decoder, text string) (root *yaml.Node, err error) {
	defer func() {
		// The library panics on a few malformed inputs.
		if recover() != nil {
			root, err = nil, &yamlError{cause: "the text cannot be parsed"}
		}
	}()
	var document yaml.Node
	switch err := documents.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil:
		return nil, explainYAML(err, text)
	}
	return document.Content[0], nil
}

var (
	yamlLine      = regexp.MustCompile(`^yaml: line (\d+): `)
	unknownAnchor = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)
)

// yamlCauses words the library's problems. For those with atProblem it gives the
// line where the enclosing map or list starts, which is seldom the line to fix.
var yamlCauses = []struct {
	problem, cause string
	atProblem      bool
}{
	{"mapping values are not allowed", `a ": " is out of place; check the indentation, or quote the text`, false},
	{"could not find expected ':'", `a line among keys has no ":"`, false},
	{"did not find expected key", "a key was expected; check the indentation and the quotes", true},
	{"did not find expected '-'", `a "-" was expected; check the indentation`, true},
	{"did not find expected ',' or ']'", `a "," or "]" is missing`, true},
	{"did not find expected ',' or '}'", `a "," or "}" is missing`, true},
	{"did not find expected node content", "a value was expected", true},
	{"did not find expected <document start>", "text follows the end of the document", true},
	{"sequence entries are not allowed", `a "-" is out of place`, false},
	{"unexpected end of stream", "a quote is not closed", false},
	{"escape", "a backslash in double quotes starts no valid escape", false},
	{"hexdecimal", "a backslash in double quotes starts no valid escape", false},
	{"tab character", "a tab is used for indentation", false},
	{"cannot start any token", "a tab, @, % or ` cannot start a key or value", false},
	{"comment or line break", "text follows the | or > of a block scalar on the same line", false},
	{"control characters", "the text holds a control character", false},
	{"UTF-", "the text holds bytes that are not UTF-8", false},
	{"Unicode", "the text holds bytes that are not UTF-8", false},
}

func explainYAML(err error, text string) error {
	message := err.Error()
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		return &yamlError{strings.Count(before, "\n") + 1, "an alias names no anchor; neither can hold a value"}
	}
	if strings.Contains(message, "exceeded max depth") {
		return errDepthLimit
	}
	failure := &yamlError{max(lineOf(err), 1), "the text cannot be parsed"}
	for _, known := range yamlCauses {
		if !strings.Contains(message, known.problem) {
			continue
		}
		failure.cause = known.cause
		if known.atProblem {
			// Version 2 counts from 0, but names the line of the problem itself.
			failure.line = lineOf(yamlv2.Unmarshal([]byte(text), &skipDecoding{})) + 1
		} else if bad := strings.IndexFunc(text, isUnreadable); lineOf(err) == 0 && bad >= 0 {
			failure.line = strings.Count(text[:bad], "\n") + 1
		}
		break
	}
	return failure
}

func lineOf(err error) int {
	if err == nil {
		return 0
	}
	place := yamlLine.FindStringSubmatch(err.Error())
	if place == nil {
		return 0
	}
	line, _ := strconv.Atoi(place[1])
	return line
}

// skipDecoding makes version 2 of the library stop after parsing.
type skipDecoding struct{}

func (*skipDecoding) UnmarshalYAML(func(any) error) error { return nil }

// isUnreadable says whether YAML takes r only as an escape, or r stands for a bad byte.
func isUnreadable(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r >= 0x7f && r <= 0x9f || r >= utf8.RuneError && r <= 0xffff
}
