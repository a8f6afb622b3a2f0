package staterules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/environment"
)

const (
	maxExpressionLength = 4096
	// costLimit is the API server's own for one expression.
	costLimit = 1_000_000
)

// celEnvironment has the functions of Kubernetes' admission policies.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(cel.Variable("object", cel.DynType))
})

var word = regexp.MustCompile(`[\w./-]+`)

func compileCEL(path, expression string) (pattern, error) {
	program, err := celProgram(expression)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	offends := Verdict{Offends, path + ": is false"}
	return func(object map[string]any) Verdict {
		result, _, err := program.Eval(map[string]any{"object": object})
		if err != nil {
			return Verdict{Undecided, path + ": " + explainCEL(err, expression)}
		}
		switch holds, isBool := result.Value().(bool); {
		case !isBool:
			return Verdict{Undecided, path + ": gives no boolean"}
		case !holds:
			return offends
		}
		return Verdict{Outcome: Complies}
	}, nil
}

func celProgram(expression string) (cel.Program, error) {
	if len(expression) > maxExpressionLength {
		return nil, fmt.Errorf("is longer than %d characters", maxExpressionLength)
	}
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if faults := issues.Errors(); len(faults) > 0 {
		first := faults[0]
		return nil, fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must give a boolean, not %s", output)
	}
	return env.Program(checked, cel.CostLimit(costLimit))
}

// explainCEL never passes an error's text on, since CEL's functions quote their arguments.
func explainCEL(err error, expression string) string {
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return "exceeds the cost limit on this object"
	}
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case missing && spells(expression, key):
		return fmt.Sprintf("the object has no key %q; test for it with has(), or select it with .?", key)
	case missing:
		return "the object lacks a key that the expression reads"
	case strings.HasPrefix(err.Error(), "no such overload"):
		return "an operator or function meets a type that it does not take"
	}
	return "fails on a value of this object"
}

// spells reports whether a key is written in the expression. Any other key was computed, and may be a value.
func spells(expression, key string) bool {
	return slices.ContainsFunc(word.FindAllString(expression, -1), func(written string) bool {
		return written == key || slices.Contains(strings.Split(written, "."), key)
	})
}
