package paste

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// judge reports whether pasting would damage a scalar, and then gives the string that it must be.
func (f *filler) judge(s scalar) (value string, damaged bool, err error) {
	values := f.values(s)
	if len(values) == 0 {
		return s.text, f.judgeDefault(s), nil
	}
	inner, isDocument, err := Document{Format: f.innerFormat(s), depth: f.depth + 1}.fill(f.innerParts(s))
	if err != nil {
		return "", false, err
	}
	if len(inner.Unprotected) > 0 {
		f.result.Unprotected = append(f.result.Unprotected, placeOf(s, namesAt(inner.Unprotected)))
	}

	names := namesAt(inner.Changed)
	source := f.expand(f.source(s), Part.pasted)
	if whole, is := f.wholeScalar(s); is {
		value, damaged = whole, !readsAs(s, source, whole)
	} else if isDocument {
		got := f.syntax.read(s, source)
		value, damaged = inner.Text, got.outcome != aString || got.text != inner.Text
	} else {
		value, damaged = f.exactText(s), !f.faithful(s, values, source)
	}
	if !damaged {
		return "", false, nil
	}
	if !utf8.ValidString(value) {
		culprit := slices.IndexFunc(values, func(part Part) bool { return !utf8.ValidString(part.Text) })
		return "", false, NotTextError{values[max(culprit, 0)].Name}
	}
	if names == nil {
		names = namesOf(values)
	}
	f.result.Changed = append(f.result.Changed, placeOf(s, names))
	return value, true, nil
}

// exactText gives a scalar with its values. A block scalar's final line break is not added to one that a value brings.
func (f *filler) exactText(s scalar) string {
	text := f.expand(s.text, exact)
	if s.clips && strings.HasSuffix(s.text, "\n") && strings.HasSuffix(text, "\n\n") {
		return strings.TrimSuffix(text, "\n")
	}
	return text
}

// judgeDefault reports a Default that gives a number or boolean where only a string is valid.
func (f *filler) judgeDefault(s scalar) (damaged bool) {
	part, found := f.defaultIn(s)
	if !found || s.role == mapKey || s.tagged {
		return false
	}
	got := f.syntax.read(s, f.source(s))
	if damaged = (got.outcome == aNumber || got.outcome == aBoolean) && f.declared(s).isString(); damaged {
		f.result.Changed = append(f.result.Changed, placeOf(s, []string{part.Name}))
	}
	return damaged
}

// faithful reports whether source, a scalar with its values pasted, gives those values or what people paste on purpose.
func (f *filler) faithful(s scalar, values []Part, source string) bool {
	allEmpty := !slices.ContainsFunc(values, func(part Part) bool { return trimmed(part) != "" })
	if allEmpty && s.omittable && source == "" {
		return true
	}
	written := f.expand(s.text, trimmed)
	isOneValue := slices.ContainsFunc(values, func(part Part) bool { return trimmed(part) == written })

	switch got := f.syntax.read(s, source); got.outcome {
	case aString:
		// Between quotes, a line break would become a space.
		nothingPasted := !slices.ContainsFunc(values, func(part Part) bool { return part.Pasted != "" })
		return allEmpty && (nothingPasted || s.style == plain) || f.isMeant(s, values, got.text)
	case aQuotedString:
		return allEmpty || isOneValue && written == strings.TrimSpace(written) && !hasInnerBreak(written)
	case aNumber, aBoolean:
		return f.keepsType(s, got, written)
	case aNull:
		return s.role != mapKey && (allEmpty || got.text == written && f.declared(s) != Data && f.declared(s) != Base64)
	case aFlowCollection:
		return s.role != mapKey && !f.declared(s).isString()
	case severalItems:
		return s.alone && s.style == plain && isOneValue
	default:
		return false
	}
}

// keepsType reports whether a number or boolean may be one.
func (f *filler) keepsType(s scalar, got reading, written string) bool {
	if s.role == mapKey {
		return got.printed == written
	}
	switch declared := f.declared(s); {
	case declared == Undeclared && got.outcome == aNumber:
		return got.printed == written
	case declared == Undeclared:
		return got.text == written
	case declared == Number && got.outcome == aNumber, declared == Boolean && got.outcome == aBoolean:
		// Digits from two lines make no number.
		return strings.HasPrefix(strings.TrimSpace(written), got.text)
	}
	return false
}

// isMeant reports whether a pasted string is the exact one, apart from what people let pasting drop.
func (f *filler) isMeant(s scalar, values []Part, got string) bool {
	meant := []string{s.text}
	if slices.ContainsFunc(values, func(part Part) bool { return trimmed(part) == "" }) {
		// The white space beside an empty value goes with it.
		rest := f.syntax.read(s, replaceMarkers(f.source(s), func(index int) string {
			if trimmed(f.parts[index]) == "" {
				return ""
			}
			return marker(index)
		}))
		if rest.outcome == aString {
			meant = append(meant, rest.text)
		}
	}
	for _, text := range meant {
		if got == f.expand(text, exact) || got == f.expand(text, trimmed) || s.style == doubleQuoted && got == f.expand(text, unescaped) {
			return true
		}
	}
	return s.role != mapKey && got == strings.ReplaceAll(f.expand(s.text, exact), "\n", "") && f.declared(s) == Base64
}

func exact(part Part) string { return part.Text }

func trimmed(part Part) string { return withoutFinalBreak(part.Text) }

// unescaped undoes the escapes of a PEM or JSON text that was stored ready for double quotes.
func unescaped(part Part) string {
	var text string
	if json.Unmarshal([]byte(`"`+trimmed(part)+`"`), &text) == nil {
		start := strings.TrimSpace(text)
		if strings.HasPrefix(start, "-----BEGIN ") || startsCollection(start) && json.Valid([]byte(text)) {
			return text
		}
	}
	return trimmed(part)
}

func startsCollection(text string) bool {
	return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
}

func (f *filler) declared(s scalar) Type {
	if f.Declared == nil {
		return Undeclared
	}
	return f.Declared(f.realPath(s))
}

func (f *filler) innerFormat(s scalar) Format {
	switch path := f.realPath(s); {
	case s.role == mapKey:
		return Text
	case f.Inner != nil:
		return f.Inner(path)
	default:
		return FormatOf(path[len(path)-1].Key)
	}
}

func (f *filler) realPath(s scalar) fieldpath.Path {
	path := slices.Clone(s.path)
	for i := range path {
		path[i].Key = f.expand(path[i].Key, trimmed)
	}
	return path
}

func placeOf(s scalar, names []string) Place {
	if i := slices.IndexFunc(s.path, func(step fieldpath.Step) bool { return hasMarker(step.Key) }); i >= 0 {
		return Place{s.path[:i], names}
	}
	return Place{s.path, names}
}

func namesAt(places []Place) (names []string) {
	for _, place := range places {
		names = append(names, place.Names...)
	}
	return sortedSet(names)
}
