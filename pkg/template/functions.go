package template

import (
	"fmt"
	"maps"
	"reflect"
	"sync"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
)

// function is a template function and what is needed to meter it.
type function struct {
	implementation reflect.Value
	reach          reach
	// predict gives the cost that is out of proportion to the arguments' size.
	predict func(call) cost
}

// functions holds every function but the builtins and, or, not, len and call.
var functions = sync.OnceValue(func() map[string]function {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	for _, name := range []string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"} {
		all[name] = isolatedMerge(all[name])
	}
	maps.Copy(all, failingFunctions(all))
	maps.Copy(all, builtinFunctions())
	maps.Copy(all, encodingFunctions())
	maps.Copy(all, certificateFunctions())

	reaches, predictions := reaches(), predictions()
	table := make(map[string]function, len(all))
	for name, implementation := range all {
		f := function{implementation: reflect.ValueOf(implementation), reach: reachAll, predict: predictions[name]}
		if limit, ok := reaches[name]; ok {
			f.reach = limit
		}
		table[name] = f
	}
	return table
})

// builtinFunctions take the place of text/template's own, which cannot be metered.
func builtinFunctions() gotemplate.FuncMap {
	return gotemplate.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": printf,
		"html": gotemplate.HTMLEscaper, "js": gotemplate.JSEscaper, "urlquery": gotemplate.URLQueryEscaper,
		"index": index,
		"eq":    equalsAny,
		"ne": func(a, b any) (bool, error) {
			same, err := equal(a, b)
			return !same, err
		},
		"lt": ordering(func(order int) bool { return order < 0 }),
		"le": ordering(func(order int) bool { return order <= 0 }),
		"gt": ordering(func(order int) bool { return order > 0 }),
		"ge": ordering(func(order int) bool { return order >= 0 }),
		"kindIs": func(kind string, value any) bool {
			return reflect.ValueOf(value).Kind().String() == kind || passesForFloat(kind, value)
		},
		"typeIs": func(name string, value any) bool {
			return fmt.Sprintf("%T", value) == name || passesForFloat(name, value)
		},
	}
}

// metered returns the function with the same signature, paying m for each call.
func (f function) metered(m *meter) any {
	signature := f.implementation.Type()
	invoke := f.implementation.Call
	if signature.IsVariadic() {
		invoke = f.implementation.CallSlice
	}
	return reflect.MakeFunc(signature, func(arguments []reflect.Value) []reflect.Value {
		predicted, err := f.charge(m, flatten(arguments, signature.IsVariadic()))
		if err != nil {
			// Most functions return no error. text/template makes one of a panic.
			panic(err)
		}
		results := invoke(arguments)
		if made := allocated(results[0]); f.reach != reachNothing && made > predicted.memory {
			if err := m.spend(cost{memory: made - predicted.memory}); err != nil {
				panic(err)
			}
		}
		return results
	}).Interface()
}

// charge books a call before it is made, and returns the predicted part of its cost.
func (f function) charge(m *meter, arguments []any) (cost, error) {
	// No function without a prediction makes more than a few times its input.
	const usualGrowth = 4
	c := call{arguments: arguments}
	for _, argument := range arguments {
		if err := c.add(argument, f.reach, 0); err != nil {
			return cost{}, err
		}
	}
	if f.reach == reachAll {
		if err := m.afford(cost{memory: usualGrowth * c.bytes}); err != nil {
			return cost{}, err
		}
	}
	if err := m.spend(cost{steps: 6 + c.steps()}); err != nil || f.predict == nil {
		return cost{}, err
	}
	c.stepsLeft = m.budget.StepsLeft()
	predicted := f.predict(c)
	predicted = cost{max(predicted.steps, 0), max(predicted.memory, 0), max(predicted.crypto, 0)}
	return predicted, m.spend(predicted)
}

func flatten(arguments []reflect.Value, variadic bool) []any {
	flat := make([]any, 0, len(arguments)+2)
	for i, argument := range arguments {
		if !variadic || i < len(arguments)-1 {
			flat = append(flat, argument.Interface())
			continue
		}
		for j := range argument.Len() {
			flat = append(flat, argument.Index(j).Interface())
		}
	}
	return flat
}

// allocated is the memory that a result holds itself, without its items' own.
func allocated(result reflect.Value) float64 {
	if result.Kind() == reflect.Interface {
		result = result.Elem()
	}
	switch result.Kind() {
	case reflect.String:
		return float64(result.Len())
	case reflect.Slice:
		return float64(result.Len()) * bytesPerItem / 2
	case reflect.Map:
		return float64(result.Len()) * bytesPerItem * 2
	default:
		return 0
	}
}

// isolatedMerge keeps one of sprig's merges from writing to the Renderer's
// values, which a dict may hold, and from chasing a cycle that it makes itself.
func isolatedMerge(merge any) func(map[string]any, ...map[string]any) (any, error) {
	return func(destination map[string]any, sources ...map[string]any) (any, error) {
		detachValues(destination)
		copies := make([]map[string]any, len(sources))
		for i, source := range sources {
			copies[i] = copyDicts(source)
		}
		results := reflect.ValueOf(merge).CallSlice([]reflect.Value{reflect.ValueOf(destination), reflect.ValueOf(copies)})
		if len(results) > 1 && !results[1].IsNil() {
			return nil, safeError("the dicts cannot be merged")
		}
		return results[0].Interface(), nil
	}
}

func detachValues(dict map[string]any) {
	for key, field := range dict {
		switch field := field.(type) {
		case map[string]string:
			dict[key] = maps.Clone(field)
		case map[string]any:
			detachValues(field)
		}
	}
}

func copyDicts(dict map[string]any) map[string]any {
	copied := maps.Clone(dict)
	for key, field := range dict {
		switch field := field.(type) {
		case map[string]string:
			copied[key] = maps.Clone(field)
		case map[string]any:
			copied[key] = copyDicts(field)
		}
	}
	return copied
}
