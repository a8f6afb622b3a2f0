package budget

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

var foldsWideRange = regexp.MustCompile(`\(\?[a-zA-Z]*i(?s:.*)-(\\x\{|[^\x00-\x7f])`)

// PatternSteps gives the steps to compile a pattern, and at most those to run it over one byte.
func PatternSteps(pattern string, stepsLeft float64) (compile, perByte float64) {
	compile = 20 + 8*float64(len(pattern)) + 400*float64(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	if compile < stepsLeft && foldsWideRange.MatchString(pattern) {
		// Ignoring case walks each range rune by rune.
		compile += 40_000 * float64(strings.Count(pattern, "-"))
	}
	if compile > stepsLeft {
		return compile, 0
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return compile, 0
	}
	instructions := instructionsOf(parsed)
	return compile + 4*instructions, (4 + instructions*(1+float64(parsed.MaxCap())/32)) / 16
}

func instructionsOf(pattern *syntax.Regexp) float64 {
	instructions := 1.0
	if pattern.Op == syntax.OpLiteral {
		instructions = float64(len(pattern.Rune))
	}
	for _, part := range pattern.Sub {
		instructions += instructionsOf(part)
	}
	if pattern.Op == syntax.OpRepeat {
		instructions *= float64(max(pattern.Min, pattern.Max, 1))
	}
	return instructions
}
