package staterules

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// comparison is a compiled where.
type comparison struct {
	operator string
	// against names the operand's types.
	against string
	test    func(value any) Outcome
}

// orderings has, for each operator, the results of a three-way comparison that meet it.
var orderings = map[string][]int{"$lt": {-1}, "$lte": {-1, 0}, "$gt": {1}, "$gte": {0, 1}}

func compileWhere(path string, where []apiextensionsv1.JSON) (comparison, error) {
	if len(where) != 2 {
		return comparison{}, fmt.Errorf("%s: must be [operator, value]", path)
	}
	var parts [2]any
	for i, part := range where {
		if part.Raw != nil {
			if err := decode(path, part.Raw, &parts[i]); err != nil {
				return comparison{}, err
			}
		}
	}
	operator, _ := parts[0].(string)
	operand := parts[1]
	compiled := comparison{operator: operator, against: typeName(operand)}

	switch operator {
	case "$eq", "$ne":
		compiled.test = func(value any) Outcome { return equal(value, operand) }
	case "$in", "$nin":
		members, isList := operand.([]any)
		if !isList {
			return comparison{}, fmt.Errorf("%s[1]: %s needs a list, not %s", path, operator, typeName(operand))
		}
		compiled.against = typeNames(members)
		compiled.test = func(value any) Outcome { return among(value, members) }
	case "$lt", "$lte", "$gt", "$gte":
		if _, ordered := order(operand, operand); !ordered {
			return comparison{}, fmt.Errorf("%s[1]: %s needs a number or a string, not %s", path, operator, typeName(operand))
		}
		compiled.test = func(value any) Outcome {
			if sign, ordered := order(value, operand); ordered {
				return outcomeOf(slices.Contains(orderings[operator], sign))
			}
			return Undecided
		}
	default:
		return comparison{}, fmt.Errorf("%s[0]: must be one of $eq, $ne, $lt, $lte, $gt, $gte, $in and $nin", path)
	}
	if positive := compiled.test; operator == "$ne" || operator == "$nin" {
		compiled.test = func(value any) Outcome { return positive(value).not() }
	}
	return compiled, nil
}

func among(value any, members []any) Outcome {
	found := Offends
	for _, member := range members {
		found = max(found, equal(value, member))
	}
	return found
}

// equal is undecided between two types, at any depth: "3" against 3 is more likely a slip in the rule than an offence.
func equal(value, operand any) Outcome {
	if value == nil || operand == nil {
		return outcomeOf(value == nil && operand == nil)
	}
	if typeName(value) != typeName(operand) {
		return Undecided
	}
	switch value := value.(type) {
	case bool:
		return outcomeOf(value == operand)
	case []any:
		return equalLists(value, operand.([]any))
	case map[string]any:
		return equalMaps(value, operand.(map[string]any))
	}
	if sign, ordered := order(value, operand); ordered {
		return outcomeOf(sign == 0)
	}
	return Undecided
}

func equalLists(value, operand []any) Outcome {
	if len(value) != len(operand) {
		return Offends
	}
	same := Complies
	for i := range value {
		same = min(same, equal(value[i], operand[i]))
	}
	return same
}

func equalMaps(value, operand map[string]any) Outcome {
	same := outcomeOf(len(value) == len(operand))
	for key, wanted := range operand {
		found, present := value[key]
		same = min(same, outcomeOf(present), equal(found, wanted))
	}
	return same
}

// order compares two strings or two numbers.
func order(value, operand any) (sign int, ordered bool) {
	if text, isText := value.(string); isText {
		other, bothText := operand.(string)
		return strings.Compare(text, other), bothText
	}
	left, right := number(value), number(operand)
	if left == nil || right == nil {
		return 0, false
	}
	return left.Cmp(right), true
}

// number is exact, which a float64 is not for large integers.
func number(value any) *big.Rat {
	switch value := value.(type) {
	case int64:
		return new(big.Rat).SetInt64(value)
	case float64:
		return new(big.Rat).SetFloat64(value)
	}
	return nil
}

func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case string:
		return "a string"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return "no JSON value"
}

func typeNames(values []any) string {
	var names []string
	for _, value := range values {
		names = append(names, typeName(value))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}
