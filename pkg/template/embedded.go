package template

import (
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
)

// judgeCost is the price of finding out whether pasting damages one value.
var judgeCost = cost{steps: 40}

// Documents is about the strings in a template's output that another program reads as YAML or JSON.
// Values are pasted into them, and a scalar that this would damage is written anew.
type Documents struct {
	// Format gives the format of the string at a path. The path of the whole output is empty.
	Format func(fieldpath.Path) paste.Format
	// Note is told of each document that holds a value.
	Note func(Note)
}

// Note is about one document.
type Note struct {
	// Path leads to the string. Its keys may come from values.
	Path fieldpath.Path
	// Rewritten lists the scalars that were written anew.
	Rewritten []Place
	// Unprotected lists the texts that are no documents, so that a value could change their structure.
	Unprotected []Place
	// Text is the result, and Pasted what plain pasting gives. They hold values.
	Text, Pasted string
}

// Place is a field of a document, and the line of the template that prints its value. It holds no value.
type Place struct {
	// Path has only keys that stand in the template. It is empty for the whole document.
	Path fieldpath.Path
	Line int
}

// embedder fills the documents of one execution.
type embedder struct {
	*Documents
	run *execution
}

func (e *embedder) formatAt(path fieldpath.Path) paste.Format {
	if e == nil {
		return paste.Text
	}
	return e.Format(path)
}

// fill gives the text of the document at path, and what there is to say of it.
func (e *embedder) fill(path fieldpath.Path, s spelling) (string, []Note, error) {
	format, core := e.formatAt(path), s.core()
	note := Note{Path: path, Pasted: s.String()}
	if len(core) == 1 && core[0].base64 && format != paste.Text {
		text, notes, err := e.fill(path, core[0].inner.at(core[0].offset))
		return strings.Replace(note.Pasted, core[0].text, base64.StdEncoding.EncodeToString([]byte(text)), 1), notes, err
	}
	isData := func(p piece) bool { return !p.isAuthors() || p.isLayout() }
	if format == paste.Text || s.all(piece.isAuthors) || s.all(isData) && !slices.ContainsFunc(s, func(p piece) bool { return p.kind == mixedPiece }) {
		return note.Pasted, nil, nil
	}
	price := parseCost(note.Pasted)
	price.steps += judgeCost.steps * float64(len(s)) / 2
	if err := e.run.meter.spend(price); err != nil {
		return "", nil, err
	}

	document := paste.Document{Format: format, Inner: func(inner fieldpath.Path) paste.Format { return e.Format(slices.Concat(path, inner)) }}
	parts := e.parts(s, -1)
	result, err := document.Fill(parts)
	if binary, is := errors.AsType[paste.NotTextError](err); is {
		offset, _ := strconv.Atoi(binary.Name)
		return "", nil, &nodeError{offset: offset, cause: safeError("a " + string(format) + " document cannot hold bytes that are not UTF-8; encode the value with b64enc")}
	}
	if len(result.Unprotected) > 0 && e.run.replacer != nil {
		// A placeholder for a fragment fits nowhere.
		for i, part := range parts {
			if part.Kind == paste.Value && e.run.replacer.isUnknown(part.Text) {
				parts[i].Text, parts[i].Pasted = "", ""
			}
		}
		empty, _ := document.Fill(parts)
		result.Unprotected = empty.Unprotected
	}
	// Of a placeholder, nothing can be said.
	unknown := map[string]bool{}
	for _, p := range s {
		if len(result.Changed) > 0 && !p.isAuthors() && e.run.replacer.isUnknown(p.text) {
			unknown[strconv.Itoa(p.offset)] = true
		}
		if p.kind == mixedPiece {
			result.Unprotected = append(result.Unprotected, paste.Place{Names: []string{strconv.Itoa(p.offset)}})
		}
	}
	known := slices.DeleteFunc(result.Changed, func(place paste.Place) bool {
		return !slices.ContainsFunc(place.Names, func(name string) bool { return !unknown[name] })
	})
	note.Text, note.Rewritten, note.Unprotected = result.Text, e.places(known), e.places(result.Unprotected)
	return result.Text, []Note{note}, err
}

// at gives the pieces as printed by one action.
func (s spelling) at(offset int) spelling {
	s = slices.Clone(s)
	for i := range s {
		s[i].offset = offset
	}
	return s
}

// parts names each value by the offset of its action, which is the piece's own unless one is given.
func (e *embedder) parts(s spelling, offset int) []paste.Part {
	parts := make([]paste.Part, len(s))
	for i, p := range s {
		if offset >= 0 {
			p.offset = offset
		}
		if p.isAuthors() || p.computed || p.kind == mixedPiece {
			parts[i] = paste.Part{Text: p.text}
			continue
		}
		width := p.indentation()
		parts[i] = paste.Part{
			Kind: paste.Value, Text: spelling{p}.dedent(width).String(), Pasted: p.text, Name: strconv.Itoa(p.offset),
			Indent: width, Fragment: p.indented || p.kind == dataPiece,
		}
		if p.inner != nil && !p.base64 {
			parts[i].Escaped = &paste.Escaped{Quote: p.quote, Parts: e.parts(p.inner, p.offset)}
			// A string from toYaml is judged as the scalar that it is, and escaped data is still data.
			parts[i].Fragment = p.quote != 0 && spelling{p}.holds(func(p piece) bool { return p.kind == dataPiece })
		}
	}
	return parts
}

func (e *embedder) places(found []paste.Place) (places []Place) {
	// More would fit in no report.
	const maxPlaces = 100
	source := e.run.source
	for _, place := range found[:min(len(found), maxPlaces)] {
		// The keys above a value may come from a fragment.
		path := place.Path
		if i := slices.IndexFunc(path, func(step fieldpath.Step) bool { return !strings.Contains(source, step.Key) }); i >= 0 {
			path = path[:i]
		}
		first := len(source)
		for _, name := range place.Names {
			offset, _ := strconv.Atoi(name)
			first = min(first, offset)
		}
		places = append(places, Place{path, strings.Count(source[:first], "\n") + 1})
	}
	return places
}

// spelling gives all that an execution has printed.
func (run *execution) spelling() (s spelling) {
	for _, p := range run.printed {
		if p.spelling == nil {
			s = append(s, authorText(p.text)...)
		}
		s = append(s, p.spelling.at(p.offset)...)
	}
	return s
}
