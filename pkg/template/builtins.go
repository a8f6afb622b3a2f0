package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strings"
)

// In External Secrets Operator every number of fromJson and fromYaml is a float.
// Here a whole one is an integer, so that it prints as its digits, and these
// functions let it pass wherever templates expect either.

const errIncomparable safeError = "its arguments are of types that cannot be compared; a value is a string until int or float64 converts it"

func passesForFloat(typeName string, value any) bool {
	switch value.(type) {
	case int64, json.Number:
		return typeName == "float64"
	}
	return false
}

// wholeNumber prints as an integer, and as a float for the verbs of floats.
type wholeNumber int64

func (n wholeNumber) Format(state fmt.State, verb rune) {
	var number any = int64(n)
	if strings.ContainsRune("eEfFgG", verb) {
		number = float64(n)
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), number)
}

var floatVerb = regexp.MustCompile(`%[-+# \d.*\[\]]*[eEfFgG]`)

func printf(format string, arguments ...any) string {
	wantsFloat := floatVerb.MatchString(format)
	for i, argument := range arguments {
		if whole, ok := argument.(int64); ok && wantsFloat {
			arguments[i] = wholeNumber(whole)
		}
	}
	return fmt.Sprintf(format, arguments...)
}

// numberOf returns the exact number that value is, or nil.
func numberOf(value any) *big.Float {
	if digits, ok := value.(json.Number); ok {
		number, _ := digits.Float64()
		return big.NewFloat(number)
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(big.Float).SetInt64(v.Int())
	case v.CanUint():
		return new(big.Float).SetUint64(v.Uint())
	case v.CanFloat():
		return big.NewFloat(v.Float())
	}
	return nil
}

func compare(a, b any) (int, error) {
	if x, y := numberOf(a), numberOf(b); x != nil && y != nil {
		return x.Cmp(y), nil
	}
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	if x.Kind() != reflect.String || y.Kind() != reflect.String {
		return 0, errIncomparable
	}
	return cmp.Compare(x.String(), y.String()), nil
}

func ordering(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, err := compare(a, b)
		return holds(order), err
	}
}

func equal(a, b any) (bool, error) {
	if order, err := compare(a, b); err == nil {
		return order == 0, nil
	}
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case a != nil && b != nil && x.Kind() != y.Kind():
		return false, errIncomparable
	case isNil(x) || isNil(y):
		return isNil(x) == isNil(y), nil
	case !x.Comparable() || !y.Comparable():
		return false, safeError("lists and maps are compared with deepEqual")
	}
	return a == b, nil
}

func isNil(v reflect.Value) bool {
	kind := v.Kind()
	return kind == reflect.Invalid || (kind == reflect.Map || kind == reflect.Slice || kind == reflect.Pointer) && v.IsNil()
}

func equalsAny(first any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, safeError("it needs at least two arguments")
	}
	for _, other := range others {
		if same, err := equal(first, other); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

// index gives the zero value for a missing key, as the builtin does. That is
// how a template reads an optional value.
func index(collection any, keys ...any) (any, error) {
	if collection == nil {
		return nil, safeError("there is nothing to index")
	}
	for _, key := range keys {
		var err error
		if collection, err = indexOnce(reflect.ValueOf(collection), reflect.ValueOf(key)); err != nil {
			return nil, err
		}
	}
	return collection, nil
}

func indexOnce(collection, key reflect.Value) (any, error) {
	switch kind := collection.Kind(); {
	case kind == reflect.Map && key.IsValid() && key.Type() == collection.Type().Key():
		if item := collection.MapIndex(key); item.IsValid() {
			return item.Interface(), nil
		}
		return reflect.Zero(collection.Type().Elem()).Interface(), nil
	case kind == reflect.Map:
		return nil, safeError("a map takes a string as its key")
	case kind != reflect.Slice && kind != reflect.String:
		return nil, safeError("only a map, a list or a string has items")
	case !key.CanInt():
		return nil, safeError("a list or a string takes a whole number as its index; read JSON with fromJson first")
	case key.Int() < 0 || key.Int() >= int64(collection.Len()):
		return nil, safeError("the index is out of range")
	}
	return collection.Index(int(key.Int())).Interface(), nil
}
