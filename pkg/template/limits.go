package template

import (
	"errors"
	"math"
	"reflect"
)

// The limits of one execution. They count work, not time, so that a template
// passes or fails alike on every machine.
const (
	maxSource         = 2 << 20
	maxOutput         = 4 << 20
	maxMemory         = 32 << 20
	maxSteps          = 2_000_000
	maxCrypto         = 1000
	maxDepth          = 200
	maxAliased        = 100_000
	maxMethodArgument = 4 << 10

	// sharedFactor is how many times those limits a Renderer's templates get together.
	sharedFactor = 8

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
	errSourceLimit   limitError = "the template exceeds the source limit of 2 MiB"
	errOutputLimit   limitError = "the template exceeds the output limit of 4 MiB"
	errMemoryLimit   limitError = "the template exceeds the memory limit of 32 MiB"
	errStepLimit     limitError = "the template exceeds the step limit of 2,000,000"
	errCryptoLimit   limitError = "the template exceeds the cryptography limit of 1,000 units"
	errDepthLimit    limitError = "the template exceeds the nesting limit of 200 levels"
	errAliasLimit    limitError = "the template exceeds the alias expansion limit of 100,000 nodes or 4 MiB"
	errArgumentLimit limitError = "the template exceeds the method argument limit of 4 KiB"
	errSharedLimit   limitError = "the templates together exceed the shared limit of 8 times the steps, cryptography or output of one"
)

// cost is an amount of work. Floats keep products of hostile sizes from overflowing.
type cost struct {
	// steps take about a quarter of a microsecond each.
	steps float64
	// memory is in bytes, and is never given back.
	memory float64
	// crypto units take about a millisecond each.
	crypto float64
}

func (c cost) plus(other cost) cost {
	return cost{c.steps + other.steps, c.memory + other.memory, c.crypto + other.crypto}
}

// meter keeps one execution within its limits.
type meter struct {
	spent cost
}

// afford says which limit c would pass.
func (m *meter) afford(c cost) error {
	switch total := m.spent.plus(c); {
	case total.memory > maxMemory:
		return errMemoryLimit
	case total.crypto > maxCrypto:
		return errCryptoLimit
	case total.steps > maxSteps:
		return errStepLimit
	}
	return nil
}

// spend books work before it is done.
func (m *meter) spend(c cost) error {
	err := m.afford(c)
	if err == nil {
		m.spent = m.spent.plus(c)
	}
	return err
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
	case s.steps() > maxSteps:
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
