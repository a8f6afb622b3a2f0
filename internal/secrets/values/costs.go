package values

import (
	"bytes"
	"regexp"
	"strings"

	"inlay.dev/inlay/internal/budget"
)

// keyCost is that of sorting a key and putting it into a new set.
func keyCost(key string) budget.Cost {
	return budget.Cost{Bytes: 96 + float64(len(key)), Steps: 6 + float64(len(key))/16}
}

// valueCost counts a value twice, since rendering copies it.
func valueCost(key string, value []byte) budget.Cost {
	return keyCost(key).Plus(keyCost(key)).Plus(budget.Cost{Bytes: 2 * float64(len(value)), Steps: float64(len(value)) / 256})
}

func setCost(set map[string][]byte) (total budget.Cost) {
	for key, value := range set {
		total = total.Plus(valueCost(key, value))
	}
	return total
}

func decodeCost(value []byte) budget.Cost {
	return budget.Cost{Bytes: float64(len(value)), Steps: float64(len(value)) / 128}
}

// mergeCost is that of parsing a JSON document and writing its members again.
func mergeCost(document []byte) budget.Cost {
	nodes := 1
	for _, start := range []byte(",:[{") {
		nodes += bytes.Count(document, []byte{start})
	}
	return budget.Cost{Bytes: float64(4*len(document) + 160*nodes), Steps: float64(len(document)/16 + 6*nodes)}
}

// pattern is a regular expression with the most steps that it takes for one byte.
type pattern struct {
	*regexp.Regexp
	perByte float64
}

func compile(b *budget.Budget, source string) (pattern, error) {
	steps, perByte := budget.PatternSteps(source, b.StepsLeft())
	if err := b.Spend(budget.Cost{Bytes: 32 * steps, Steps: steps}); err != nil {
		return pattern{}, err
	}
	compiled, err := regexp.Compile(source)
	return pattern{compiled, perByte}, err
}

// replace is ReplaceAllString, unless that could pass the budget. The caller pays for the result.
func (p pattern) replace(b *budget.Budget, key, target string) (string, error) {
	length, matches := float64(len(key)), float64(len(key)+1)
	// The search for each match may read to the end. In a key of the usual length that costs little, even where it happens.
	passes := 0.5 + min(length*length/(128*128), length/8)
	if err := b.Spend(budget.Cost{Steps: p.perByte*length*passes + matches*float64(len(target))/64}); err != nil {
		return "", err
	}
	longest := matches*float64(len(target)) + length*float64(1+strings.Count(target, "$"))
	if err := b.Check(budget.Cost{Bytes: 3 * longest}); err != nil {
		return "", err
	}
	return p.ReplaceAllString(key, target), nil
}
