package template

import (
	"errors"
	"math"
	"reflect"

	"inlay.dev/inlay/internal/budget"
)

// These limits hold for one execution, beside the budget of the sync.
const (
	// maxCrypto ends a loop over bcrypt within about a second.
	maxCrypto         = 1000
	maxDepth          = 200
	maxAliased        = 100_000
	maxAliasedBytes   = 4 << 20
	maxMethodArgument = 4 << 10

	bytesPerStep = 16
	bytesPerItem = 32
)

// limitError names a limit that was passed.
type limitError string

func (e limitError) Error() string { return string(e) }

func isLimit(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}

const (
	errCryptoLimit   limitError = "the template exceeds the cryptography limit of 1,000 units"
	errDepthLimit    limitError = "the template exceeds the nesting limit of 200 levels"
	errAliasLimit    limitError = "the template exceeds the alias expansion limit of 100,000 nodes or 4 MiB"
	errArgumentLimit limitError = "the template exceeds the method argument limit of 4 KiB"
)

var errStepLimit = limitError(budget.ErrSteps.Error())

// cost is a budget.Cost, in the words of the price tables.
type cost struct{ steps, memory, crypto float64 }

func (c cost) inBudget() budget.Cost {
	return budget.Cost{Bytes: c.memory, Steps: c.steps, Crypto: c.crypto}
}

// meter charges one execution to a budget. Without one it is for work that is paid for already.
type meter struct {
	budget *budget.Budget
	spent  budget.Cost
}

// afford says which limit c would pass.
func (m *meter) afford(c cost) error { return asLimit(m.budget.Check(c.inBudget())) }

// spend books work before it is done.
func (m *meter) spend(c cost) error {
	if m.spent.Crypto+c.crypto > maxCrypto {
		return errCryptoLimit
	}
	m.spent = m.spent.Plus(c.inBudget())
	return asLimit(m.budget.Spend(c.inBudget()))
}

// asLimit passes on a budget's error, which holds no value.
func asLimit(err error) error {
	if err == nil {
		return nil
	}
	return limitError(err.Error())
}

// reach is how far into lists and maps a function looks.
type reach int

const (
	reachNothing reach = iota
	reachItems
	reachAll reach = math.MaxInt
)

// size is the extent of values. What a value shares counts each time, as it
// would when printed.
type size struct {
	items, bytes float64
	depth        int
}

func (s *size) steps() float64 { return 2*s.items + s.bytes/bytesPerStep }

// add measures value. It stops early on one that is too large or holds itself.
func (s *size) add(value any, limit reach, depth int) error {
	s.items++
	s.depth = max(s.depth, depth)
	if text, ok := value.(string); ok {
		s.bytes += float64(len(text))
		return nil
	}
	switch {
	case depth > maxDepth:
		return errDepthLimit
	case s.steps() > budget.MaxSteps:
		return errStepLimit
	case limit == reachNothing:
		return nil
	}
	return s.addParts(reflect.ValueOf(value), limit, depth+1)
}

func (s *size) addParts(value reflect.Value, limit reach, depth int) error {
	var err error
	switch kind := value.Kind(); {
	case kind == reflect.String:
		s.bytes += float64(value.Len())
	case kind == reflect.Slice && limit == reachItems:
		s.items += float64(value.Len())
	case kind == reflect.Slice:
		for i := 0; i < value.Len() && err == nil; i++ {
			err = s.add(value.Index(i).Interface(), limit, depth)
		}
	case kind == reflect.Map:
		for entry := value.MapRange(); err == nil && entry.Next(); {
			// A key counts double, since printing sorts them.
			s.items += 2
			s.bytes += float64(entry.Key().Len())
			if limit == reachAll {
				err = s.add(entry.Value().Interface(), limit, depth)
			}
		}
	case kind == reflect.Pointer:
		return s.addParts(value.Elem(), limit, depth)
	case kind == reflect.Struct:
		// Certificates, versions and times keep their bulk in string fields.
		for _, field := range value.Fields() {
			s.items++
			if field.Kind() == reflect.String {
				s.bytes += float64(field.Len())
			}
		}
	}
	return err
}
