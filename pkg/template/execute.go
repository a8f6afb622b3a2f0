package template

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	gotemplate "text/template"
)

// execution is one run of one template.
type execution struct {
	source string
	// structured prints markers in place of values.
	structured bool
	// traced keeps what is printed in pieces, which tracer makes.
	traced bool
	tracer *tracer
	// replacer is nil but in a preview.
	replacer *replacer

	sites   []site
	site    site
	nesting int
	meter   meter
	output  output

	// printed has what a traced execution has printed, and lead what stands on its last line.
	printed []printed
	lead    lead

	// inHook says that a failure is a hook's, not that of the function at its place.
	inHook bool
}

func (r *Renderer) execute(run *execution) error {
	run.meter.budget = r.options.Budget
	if run.traced {
		run.tracer = &tracer{meter: &run.meter, keepsData: run.structured}
	}
	if !strings.Contains(run.source, r.options.LeftDelimiter) {
		if err := run.meter.spend(outputCost(len(run.source))); err != nil {
			return &Error{Message: err.Error()}
		}
		run.printText(run.source, true)
		return nil
	}
	compiled, err := run.compile(r.options)
	if err != nil {
		return err
	}
	if err := compiled.Execute(run, r.values); err != nil {
		return r.executionError(run, err)
	}
	return nil
}

func (run *execution) compile(options Options) (*gotemplate.Template, error) {
	if err := run.meter.spend(compileCost(run.source, options)); err != nil {
		return nil, &Error{Message: err.Error()}
	}
	trees, err := parseSource(run.source, options)
	if err != nil {
		return nil, err
	}
	run.sites = make([]site, 0, 2*strings.Count(run.source, options.LeftDelimiter)+1)
	in := instrumenter{run: run, trees: trees, functions: gotemplate.FuncMap{}}
	compiled := gotemplate.New(rootName).Option("missingkey=error")
	for name, tree := range trees {
		in.variables = 0
		in.list(tree.Root, 0)
		if _, err := compiled.AddParseTree(name, tree); err != nil {
			return nil, &Error{Message: err.Error()}
		}
	}
	if in.refusal != "" {
		return nil, errorAt(run.source, in.refusedAt, in.refusal)
	}
	return compiled.Funcs(in.functions), nil
}

// Write receives the number of each site that is reached. Nothing else is
// written, because the print hook returns no text.
func (run *execution) Write(number []byte) (int, error) {
	if len(number) == 0 {
		return 0, nil
	}
	run.site = run.sites[binary.BigEndian.Uint32(number)]
	run.nesting += run.site.nesting
	switch {
	case run.site.failure != nil:
		return 0, run.hookFailed(run.site.failure)
	case run.nesting > maxDepth:
		return 0, errDepthLimit
	}
	price := outputCost(len(run.site.text))
	price.steps += run.site.steps
	if err := run.meter.spend(price); err != nil {
		return 0, err
	}
	run.printText(string(run.site.text), true)
	return len(number), nil
}

func (run *execution) hook(name string) any {
	switch name {
	case hookPrint:
		return func(result any) (string, error) { return "", run.print(result) }
	case hookRange:
		return func(over any) (any, error) { return over, run.startRange(over) }
	case hookArgument:
		return func(argument any) (any, error) { return argument, checkMethodArgument(argument) }
	default:
		return func(message string) (string, error) { return "", safeError(message) }
	}
}

func (run *execution) hookFailed(err error) error {
	run.inHook = true
	return err
}

func (run *execution) print(result any) error {
	text, err := run.format(result)
	if err == nil {
		err = run.meter.spend(outputCost(len(text)))
	}
	switch {
	case err != nil:
		return err
	case run.tracer == nil || run.site.constant:
		run.printText(text, false)
		return nil
	}
	if err := run.printResult(result, text); err != nil {
		return run.hookFailed(err)
	}
	return nil
}

// format prints a result as text/template does.
func (run *execution) format(result any) (string, error) {
	switch result := result.(type) {
	case string:
		return result, nil
	case nil:
		return "<no value>", nil
	}
	var extent size
	if err := extent.add(result, reachAll, 0); err != nil {
		return "", err
	}
	if err := run.meter.spend(cost{steps: 2 * extent.steps(), memory: 2 * extent.bytes}); err != nil {
		return "", err
	}
	return fmt.Sprint(result), nil
}

// startRange refuses what text/template would refuse by quoting it, and pays
// for sorting a map's keys.
func (run *execution) startRange(over any) error {
	value := reflect.ValueOf(over)
	switch kind := value.Kind(); {
	case kind == reflect.Map:
		var extent size
		if err := extent.add(over, reachItems, 0); err != nil {
			return err
		}
		return run.meter.spend(cost{steps: 2 * extent.steps()})
	case kind == reflect.Slice, kind == reflect.Invalid, value.CanInt(), value.CanUint():
		return nil
	case kind == reflect.String:
		return run.hookFailed(safeError("range cannot iterate over a string; read it with fromJson or splitList first"))
	default:
		return run.hookFailed(safeError("range iterates only over a list, a map or a whole number"))
	}
}

func checkMethodArgument(argument any) error {
	var extent size
	if err := extent.add(argument, reachAll, 0); err != nil {
		return err
	}
	if extent.bytes+extent.items*bytesPerItem > maxMethodArgument {
		return errArgumentLimit
	}
	return nil
}
