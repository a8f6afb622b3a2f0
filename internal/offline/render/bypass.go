package render

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"inlay.dev/inlay/pkg/template"
)

// maxBypassed bounds how often one template is run again.
const maxBypassed = 200

var (
	// actionParts splits an action's inside into what introduces its pipeline, the pipeline, and what only lays out its result.
	actionParts = regexp.MustCompile(`(?s)^((?:-\s)?\s*(?:(?:else\s+)?(if|with|range)\s+)?(?:\$\w*(?:\s*,\s*\$\w*)?\s*:?=\s*)?)(.*?)((?:\s*\|\s*(?:n?indent\s+\d+|s?quote))*\s*(?:\s-)?)$`)
	// authorsFault matches the failures that no value could mend.
	authorsFault = regexp.MustCompile(`not defined|wrong number of args|^expected (?:bool|string|integer|float)`)
	// decodes matches a function that answers a placeholder with nothing, or with a complaint as its result.
	decodes = regexp.MustCompile(`\b(?:b64dec|b32dec|fromJson|fromYaml)\b`)
)

// bypassPlaceholders makes the actions that need a real value, such as a certificate to parse, print a placeholder.
func (j *job) bypassPlaceholders() {
	texts := j.texts()
	for _, source := range j.sources() {
		keys := keysIn(source.text, j.templateOptions())
		first := slices.IndexFunc(keys, func(key string) bool { return j.placeholders[key] })
		if first < 0 || slices.ContainsFunc(keys, func(key string) bool { _, known := texts[key]; return !known }) {
			continue
		}
		editor := editor{text: source.text, options: j.templateOptions(), standIn: texts[keys[first]]}
		output := editor.mend(texts, j.placeholders)
		if whole := strings.TrimSpace(output); source.isDocument && j.madeUp[whole] {
			editor.text = whole + ": " + whole
		}
		if editor.text != source.text {
			j.note("%s needs a real value, so a placeholder stands for its result", source.path)
			source.replace(editor.text)
		}
	}
}

func (j *job) texts() map[string]string {
	texts := make(map[string]string, len(j.values))
	for key, value := range j.values {
		texts[key] = string(value)
	}
	return texts
}

// editor replaces the pipelines of a template with a constant.
type editor struct {
	text, standIn string
	options       template.Options
}

// mend edits the template until it runs, and gives its output. It stops at a fault that is not a placeholder's.
func (e *editor) mend(values map[string]string, placeholders map[string]bool) string {
	for _, span := range slices.Backward(decodes.FindAllStringIndex(e.text, maxBypassed)) {
		e.bypass(span[0], func(keys []string) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return placeholders[key] })
		})
	}
	for range maxBypassed {
		output, err := template.New(values, e.options).Text(e.text)
		failure, isTemplates := errors.AsType[*template.Error](err)
		if !isTemplates || failure.Line == 0 || authorsFault.MatchString(failure.Message) {
			return output
		}
		// An action that names no key works on a variable or on the dot of a block, which may hold a placeholder.
		if !e.bypass(e.offset(failure), func(keys []string) bool {
			return len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { _, known := values[key]; return placeholders[key] || !known })
		}) {
			break
		}
	}
	return ""
}

func (e *editor) offset(failure *template.Error) int {
	lines := strings.SplitAfter(e.text, "\n")
	before := min(failure.Line, len(lines)) - 1
	line := []rune(lines[before])
	return len(strings.Join(lines[:before], "")) + len(string(line[:min(max(failure.Column-1, 0), len(line))]))
}

// bypass replaces the pipeline of the action at offset, if it reads values and wanted agrees for the keys that it names.
func (e *editor) bypass(offset int, wanted func(keys []string) bool) bool {
	return e.replace(offset, func(pipeline string, keys []string) (string, bool) {
		return strconv.Quote(e.standIn), (strings.ContainsAny(pipeline, ".$") || strings.HasPrefix(pipeline, "fail ")) && wanted(keys)
	})
}

// replace gives the action at offset the pipeline that choose makes of its own, unless choose declines.
func (e *editor) replace(offset int, choose func(pipeline string, keys []string) (string, bool)) bool {
	left, right := e.options.LeftDelimiter, e.options.RightDelimiter
	start := strings.LastIndex(e.text[:min(offset+len(left), len(e.text))], left)
	if start < 0 {
		return false
	}
	start += len(left)
	length := strings.Index(e.text[start:], right)
	if length < 0 || start+length < offset {
		return false
	}
	parts := actionParts.FindStringSubmatch(e.text[start : start+length])
	lead, keyword, pipeline, layout := parts[1], parts[2], parts[3], parts[4]
	constant, chosen := choose(pipeline, keysIn(left+pipeline+right, e.options))
	if !chosen {
		return false
	}
	if keyword == "range" {
		constant = "list"
	}
	// The line breaks stay, so that later errors give the author's lines.
	e.text = e.text[:start] + lead + constant + strings.Repeat("\n", strings.Count(pipeline, "\n")) + layout + e.text[start+length:]
	return true
}

// untypedSchema lets text stand where a number or boolean belongs.
type untypedSchema struct{ template.Schema }

func untyped(schema template.Schema) template.Schema {
	if schema == nil {
		return nil
	}
	return untypedSchema{schema}
}

func (s untypedSchema) Type() template.Type {
	switch declared := s.Schema.Type(); declared {
	case template.TypeInteger, template.TypeNumber, template.TypeBoolean:
		return template.TypeUnknown
	default:
		return declared
	}
}

func (s untypedSchema) Field(name string) template.Schema { return untyped(s.Schema.Field(name)) }
func (s untypedSchema) Item() template.Schema             { return untyped(s.Schema.Item()) }
