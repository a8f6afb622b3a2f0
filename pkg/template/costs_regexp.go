package template

import (
	"io"
	"math"
	"regexp"
	"unicode/utf8"

	"inlay.dev/inlay/internal/budget"
)

func addRegexpPredictions(add func(string, func(call) cost)) {
	add("regexMatch mustRegexMatch regexFind mustRegexFind", func(c call) cost {
		compile, perByte := budget.PatternSteps(c.text(0), c.stepsLeft)
		return cost{steps: compile + perByte*c.length(1)}
	})
	add("regexFindAll mustRegexFindAll regexSplit mustRegexSplit", func(c call) cost {
		steps, matches := searchAll(c)
		return cost{steps: steps, memory: 2 * bytesPerItem * matches}
	})
	add("regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral", func(c call) cost {
		steps, matches := searchAll(c)
		return cost{
			steps:  steps + matches*c.length(2)/bytesPerStep,
			memory: matches*c.length(2) + (1+c.count(2, "$"))*c.length(1),
		}
	})
}

// searchAll gives the steps to find every match, and at most how many there are.
// Each search may read to the end of the text, so a long text is searched here
// first, through a reader that stops at the limit.
func searchAll(c call) (steps, matches float64) {
	const shortText = 32
	text := c.text(1)
	compile, perByte := budget.PatternSteps(c.text(0), c.stepsLeft)
	if len(text) <= shortText || perByte == 0 || compile > c.stepsLeft {
		return compile + perByte*c.length(1)*(1+c.length(1)/8), c.length(1) + 1
	}
	first, err := regexp.Compile(c.text(0))
	if err != nil {
		return compile, 0
	}
	// Later searches start one character early, so that ^ and \b see what is before them.
	later, err := regexp.Compile(`(?s:.)(?:` + c.text(0) + `)`)
	if err != nil {
		if later, err = regexp.Compile(`(?s:.)(?:` + c.text(0) + `\E)`); err != nil {
			return math.Inf(1), 0
		}
	}
	reader := meteredReader{stepsLeft: c.stepsLeft - 3*compile, perRune: 2 * perByte}
	for pattern, start := first, 0; reader.stepsLeft > 0; pattern = later {
		reader.text = text[start:]
		match := pattern.FindReaderIndex(&reader)
		if match == nil {
			break
		}
		// An empty match directly after this one is passed over below.
		matches += 2
		reader.stepsLeft -= 3
		end := start + match[1]
		if end == len(text) {
			break
		}
		if start = end; end > 0 && (pattern == first || !isOneRune(text[end-match[1]:end])) {
			_, width := utf8.DecodeLastRuneInString(text[:end])
			start -= width
		}
	}
	return c.stepsLeft - reader.stepsLeft + 1, matches
}

func isOneRune(text string) bool {
	_, width := utf8.DecodeRuneInString(text)
	return width == len(text)
}

// meteredReader ends early when its steps are spent.
type meteredReader struct {
	text               string
	stepsLeft, perRune float64
}

func (r *meteredReader) ReadRune() (rune, int, error) {
	if r.text == "" || r.stepsLeft <= 0 {
		return 0, 0, io.EOF
	}
	char, width := utf8.DecodeRuneInString(r.text)
	r.text, r.stepsLeft = r.text[width:], r.stepsLeft-r.perRune
	return char, width, nil
}
