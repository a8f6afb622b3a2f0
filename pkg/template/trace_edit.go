package template

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// substring is for the functions that return a part of one of their arguments.
func (t *tracer) substring(c tracedCall) spelling {
	part := addressOf(c.text)
	for i := range c.arguments {
		whole, s := addressOf(c.textAt(i)), t.lookUp(c.textAt(i))
		if from := int(part.start - whole.start); s != nil && part.start >= whole.start && from+part.length <= whole.length { //nolint:gosec // It is checked.
			t.must(t.meter.spend(cost{steps: float64(len(s)) / bytesPerStep}))
			return s.slice(from, from+part.length)
		}
	}
	return nil
}

// convert is for the functions that change one text, mostly letter by letter.
func (t *tracer) convert(c tracedCall) (result spelling) {
	input := t.lookUp(c.textAt(0))
	if len(c.text) == len(c.textAt(0)) && c.name != "snakecase" && c.name != "kebabcase" {
		rest := c.text
		for _, p := range input {
			result, rest = append(result, p.withText(rest[:len(p.text)])), rest[len(p.text):]
		}
		return result
	}
	for _, p := range input {
		result = append(result, p.withText(c.function.Call([]reflect.Value{reflect.ValueOf(p.text)})[0].String()))
	}
	return result
}

// rearrange is for the functions that shorten or wrap a text.
func (t *tracer) rearrange(c tracedCall) spelling {
	switch input := t.spell(c.last()); {
	case c.text == input.String():
		return input
	case c.name == "wrapWith" && !strings.Contains(input.String(), c.textAt(1)) && len(input) == 1 && input[0].isPlainValue():
		return t.substitute(c, []spelling{t.spell(c.arguments[1])}, input, func(_ string, with []string) string {
			return strings.ReplaceAll(c.text, c.textAt(1), with[0])
		})
	}
	return t.derive(c, c.last())
}

func (t *tracer) replace(c tracedCall) (result spelling) {
	old, with, input := c.textAt(0), t.spell(c.arguments[1]), t.spell(c.last())
	quote := escapedQuote(old, with)
	if quote == 0 {
		return t.substitute(c, []spelling{with}, input, func(text string, with []string) string { return strings.ReplaceAll(text, old, with[0]) })
	}
	for _, p := range input {
		text := strings.ReplaceAll(p.text, old, with.String())
		// A second escape adds to the first, unless it escapes the first one's own characters.
		if text != p.text && !p.isAuthors() && (p.quote != quote || old == `\` || old == "'") {
			p.inner, p.quote, p.base64 = spelling{p}, quote, false
		}
		if text != p.text && p.kind == dataPiece {
			p.data = p.data.changed()
		}
		p.text = text
		result = append(result, p)
	}
	return result
}

// escapedQuote gives the quotation mark between which the replacement is an escape for old, or 0.
func escapedQuote(old string, with spelling) byte {
	if text := with.String(); with.all(piece.isAuthors) && text != old {
		for _, quote := range []byte{'\'', '"'} {
			if unescape(text, quote) == old {
				return quote
			}
		}
	}
	return 0
}

var groupReference = regexp.MustCompile(`\$(?:\$|[\pL\pN_]+|\{[\pL\pN_]+\})`)

func (t *tracer) regexReplace(c tracedCall) spelling {
	// What stands between the references to groups is inserted.
	with, references := t.spell(c.last()), []string{}
	var inserted []spelling
	done := 0
	if !strings.HasSuffix(c.name, "Literal") {
		for _, at := range groupReference.FindAllStringIndex(c.textAt(2), -1) {
			t.must(t.meter.spend(cost{steps: float64(len(with))}))
			inserted, references = append(inserted, with.slice(done, at[0])), append(references, c.textAt(2)[at[0]:at[1]])
			done = at[1]
		}
	}
	inserted, references = append(inserted, with.slice(done, len(c.textAt(2)))), append(references, "")
	return t.substitute(c, inserted, t.spell(c.arguments[1]), func(text string, with []string) string {
		var replacement strings.Builder
		for i := range with {
			replacement.WriteString(with[i] + references[i])
		}
		return c.function.Call([]reflect.Value{reflect.ValueOf(c.textAt(0)), reflect.ValueOf(text), reflect.ValueOf(replacement.String())})[0].String()
	})
}

// insertion goes around the number of an inserted text. It ends the name of a group, and no value can guess it.
var insertion = "\x00" + markerPrefix

// substitute follows a function that inserts texts into input. apply runs it on one piece, with other texts to insert.
func (t *tracer) substitute(c tracedCall, inserted []spelling, input spelling, apply func(text string, with []string) string) (result spelling) {
	all := slices.Concat(inserted...)
	addsSyntax, addsValues := all.has(strongSyntax+", "), !all.all(func(p piece) bool { return p.isAuthors() || p.text == "" })
	if !addsSyntax && len(input) == 1 && input[0].isPlainValue() {
		return spelling{input[0].withText(c.text)}
	}
	texts, numbers := make([]string, len(inserted)), make([]string, len(inserted))
	for i, s := range inserted {
		if texts[i] = s.String(); texts[i] != "" {
			numbers[i] = insertion + strconv.Itoa(i) + insertion
		}
	}
	t.must(t.meter.afford(cost{memory: float64(len(insertion) * len(c.text))}))
	for _, p := range input {
		if p.kind == dataPiece || p.kind == mixedPiece || !addsSyntax && !p.isAuthors() {
			changed := p.withText(apply(p.text, texts))
			if p.kind == dataPiece && addsValues && changed.text != p.text {
				changed = piece{text: changed.text, kind: mixedPiece, function: c.name}
			}
			result = append(result, changed)
			continue
		}
		start, isInserted := len(result), false
		for text := range strings.SplitSeq(apply(p.text, numbers), insertion) {
			if number, err := strconv.Atoi(text); isInserted && err == nil && number < len(inserted) {
				result = t.add(result, inserted[number]...)
			} else if text != "" {
				result = t.add(result, p.withText(text))
			}
			isInserted = !isInserted
		}
		for i := start; i < len(result) && p.isPlainValue() && len(result) > start+1; i++ {
			if result[i].edited, result[i].indented = true, p.indented; result[i].isAuthors() {
				result[i].width = leastIndentation(result[i].text)
			}
		}
	}
	return asIndented(result)
}

func leastIndentation(text string) int {
	least := 0
	for i, line := range strings.Split(text, "\n")[1:] {
		if i == 0 || leadingSpaces(line) < least {
			least = leadingSpaces(line)
		}
	}
	return least
}

// asIndented gives what indent would, for a value that the author has indented by other means.
func asIndented(s spelling) spelling {
	first := slices.IndexFunc(s, func(p piece) bool { return !p.isLayout() })
	if first < 0 {
		return s
	}
	whole := piece{text: s[first:].String(), indented: true, laidOut: true}
	for _, p := range s[first:] {
		if p.isLayout() {
			whole.width = lastLineIndent(p.text)
		} else if !p.isPlainValue() {
			return s
		}
	}
	if whole.indentation() == 0 || !strings.Contains(whole.text, "\n") {
		return s
	}
	return append(s[:first:first], whole)
}
