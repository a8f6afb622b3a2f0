package redact

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// gap stands where text was taken out.
	gap = "<redacted>"
	// A piece of a value is masked wherever it has longPiece bytes, and from shortPiece on where it is a whole word or
	// holds punctuation. Shorter pieces would match by chance all over a message.
	shortPiece, longPiece = 4, 6
	// maxSearched bounds the work. What lies beyond it is dropped.
	maxSearched = 4 * maxLength
)

var word = regexp.MustCompile(`[0-9a-z[:^ascii:]]+`)

// commonWords are the words of validation messages. They stay even if a value, such as a configuration file, has them among its own.
var commonWords = sets.New(strings.Fields(`a allowed alphanumeric an and annotations are at be bytes cannot characters consist contain data
		declared duplicate empty end error expected failed field for forbidden greater have immutable in integer invalid is key labels least
		length less list long map match may metadata more most must name no not number numeric object of only or regex required rule schema
		self set should spec start string than the to too type unknown used valid validation value when with`)...)

// mask replaces whatever text shares with a secret, and whatever places match.
func (r *Redactor) mask(s secrets, text string, places ...*regexp.Regexp) string {
	if text == "" {
		return ""
	}
	// The gaps that are there already become bytes that are masked in any case, so that neighbours merge with them.
	joined := strings.ReplaceAll(text[:min(len(text), maxSearched)], gap, "\x00")
	lower := lowerASCII(joined)
	hidden := make([]bool, len(lower))
	// No piece may reach into a name, or a gap beside it would tell how a value goes on.
	names, searched := r.names.whole.in(joined), []byte(lower)
	for _, name := range names {
		copy(searched[name.start:], strings.Repeat("\x01", name.end-name.start))
	}
	s.hidePieces(string(searched), hidden)
	s.hideWhole(string(searched), hidden)
	r.hideKeys(string(searched), hidden)
	for _, name := range names {
		clear(hidden[name.start:name.end])
	}
	// Cutting these out first would leave pieces of a value too short to find.
	for _, place := range places {
		for _, span := range place.FindAllStringIndex(lower, -1) {
			hide(hidden, span[0], span[1])
		}
	}
	if len(text) > maxSearched {
		hide(hidden, max(len(hidden)-longPiece, 0), len(hidden))
	}

	var result strings.Builder
	for i := 0; i < len(joined); i++ {
		hidden[i] = hidden[i] || joined[i] == 0
		if len(names) > 0 && names[0].start == i {
			name := names[0]
			if names = names[1:]; count(hidden[name.start:name.end]) == 0 {
				result.WriteString(name.shown)
				i = name.end - 1
				continue
			}
			hide(hidden, name.start, name.end)
		}
		switch {
		case !hidden[i]:
			result.WriteByte(joined[i])
		case i == 0 || !hidden[i-1]:
			result.WriteString(gap)
		}
	}
	return strings.ReplaceAll(strings.ToValidUTF8(result.String(), ""), "\n", " ")
}

// hidePieces finds shortened values, and parts of values.
func (s secrets) hidePieces(text string, hidden []bool) {
	shared := s.sharedPieces(text)
	for i := range len(text) {
		if end := i + longPiece; end <= len(text) && shared[text[i:end]] {
			hide(hidden, i, end)
		}
		if end := i + shortPiece; end <= len(text) && shared[text[i:end]] && strings.ContainsFunc(text[i:end], isSymbol) {
			hide(hidden, i, end)
		}
	}
	glued := func(i int) bool { return i >= 0 && i < len(text) && hidden[i] && !strings.Contains(" .", text[i:i+1]) }
	for _, span := range word.FindAllStringIndex(text, -1) {
		start, end := span[0], span[1]
		switch piece := text[start:end]; {
		case commonWords.Has(piece) && !glued(start-1) && !glued(end):
			clear(hidden[start:end])
		case shared[piece], hidden[start] && hidden[end-1], len(piece) >= longPiece && count(hidden[start:end]) >= longPiece:
			hide(hidden, start, end)
		}
	}
	// A space beside a visible word keeps the message readable.
	for i := range len(text) {
		if text[i] == ' ' && (i == 0 || !hidden[i-1] || i+1 == len(text) || !hidden[i+1]) {
			hidden[i] = false
		}
	}
}

// sharedPieces reports, for each piece of text of up to longPiece bytes, whether a secret has it too.
// One below shortPiece counts only at a secret's ends or as one of its words. It reads each secret once.
func (s secrets) sharedPieces(text string) map[string]bool {
	shared := map[string]bool{}
	var starts [256]bool
	for i := range len(text) {
		starts[text[i]] = true
		for end := i + 1; end <= min(i+longPiece, len(text)); end++ {
			shared[text[i:end]] = false
		}
	}
	for secret := range s {
		for i := range len(secret) {
			for end := i + 1; starts[secret[i]] && end <= min(i+longPiece, len(secret)); end++ {
				known, inText := shared[secret[i:end]]
				if !inText {
					break
				}
				atEnd := end-i > 1 && (i == 0 || end == len(secret))
				if !known && (end-i >= shortPiece || atEnd || !inWord(secret, i-1) && !inWord(secret, end)) {
					shared[secret[i:end]] = true
				}
			}
		}
	}
	return shared
}

// hideWhole finds whole values. A very short one does not count inside a longer word or number.
func (s secrets) hideWhole(text string, hidden []bool) {
	for secret := range s {
		for from := 0; ; from++ {
			index := strings.Index(text[from:], secret)
			if index < 0 {
				break
			}
			from += index
			if end := from + len(secret); len(secret) >= shortPiece || !continues(text, from) && !continues(text, end) {
				hide(hidden, from, end)
			}
		}
	}
}

// hideKeys hides all of a key that is hidden in part, or that is a phrase from a value. Its common words would stay otherwise.
func (r *Redactor) hideKeys(text string, hidden []bool) {
	before := slices.Clone(hidden)
	for key := range r.keys {
		isPhrase := strings.Contains(key, " ") && strings.Contains(text, key) && r.fetched.has(key)
		for from := 0; ; from++ {
			index := strings.Index(text[from:], key)
			if index < 0 {
				break
			}
			from += index
			if end := from + len(key); !inWord(text, from-1) && !inWord(text, end) && (isPhrase || count(before[from:end]) > 0) {
				hide(hidden, from, end)
			}
		}
	}
}

// continues reports whether the bytes before and at i are both letters or both digits.
func continues(text string, i int) bool {
	return inWord(text, i-1) && inWord(text, i) && (text[i-1] <= '9') == (text[i] <= '9')
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i] && text[i] <= 'z' || text[i] >= 0x80)
}

// isSymbol leaves out the punctuation of sentences and field paths.
func isSymbol(r rune) bool { return strings.ContainsRune("!#$%&*+/<=>?@\\^`{|}~", r) }

func hide(hidden []bool, start, end int) {
	for i := start; i < end; i++ {
		hidden[i] = true
	}
}

func count(hidden []bool) (total int) {
	for _, isHidden := range hidden {
		if isHidden {
			total++
		}
	}
	return total
}
