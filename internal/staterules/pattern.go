package staterules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const maxDepth = 32

type pattern func(object map[string]any) Verdict

func compilePattern(path string, spec datapiov1.Pattern, depth int) (pattern, error) {
	switch {
	case countTrue(spec.OneOf != nil, spec.AllOf != nil, spec.Field != "", spec.CEL != "") != 1:
		return nil, fmt.Errorf("%s: a pattern has exactly one of oneOf, allOf, field and cel", path)
	case (spec.Field != "") != (spec.Where != nil):
		return nil, fmt.Errorf("%s: field and where go together", path)
	case spec.OneOf != nil:
		branches, err := compileBranches(path+".oneOf", spec.OneOf, depth)
		return combine(branches, Verdict{Offends, path + ".oneOf: no branch holds"}), err
	case spec.AllOf != nil:
		branches, err := compileBranches(path+".allOf", spec.AllOf, depth)
		return combine(branches, Verdict{Outcome: Complies}), err
	case spec.CEL != "":
		return compileCEL(path+".cel", spec.CEL)
	}
	return compileField(path, spec)
}

func compileBranches(path string, specs []runtime.RawExtension, depth int) ([]pattern, error) {
	if len(specs) == 0 {
		return nil, fmt.Errorf("%s: needs at least one pattern", path)
	}
	if depth == maxDepth {
		return nil, fmt.Errorf("%s: patterns nest at most %d deep", path, maxDepth)
	}
	var branches []pattern
	for i, raw := range specs {
		place := fmt.Sprintf("%s[%d]", path, i)
		var spec datapiov1.Pattern
		// A null has no text, and is refused as an empty pattern.
		if raw.Raw != nil {
			if err := decode(place, raw.Raw, &spec); err != nil {
				return nil, err
			}
		}
		branch, err := compilePattern(place, spec, depth+1)
		if err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	return branches, nil
}

// combine gives the first verdict that is the opposite of otherwise, or else the first that is undecided, or else otherwise.
// That is Kleene's "or" where otherwise offends, and "and" where it complies.
func combine(branches []pattern, otherwise Verdict) pattern {
	return func(object map[string]any) Verdict {
		result := otherwise
		for _, branch := range branches {
			if verdict := branch(object); verdict.Outcome == otherwise.Outcome.not() {
				return verdict
			} else if verdict.Outcome == Undecided && result.Outcome != Undecided {
				result = verdict
			}
		}
		return result
	}
}

func compileField(path string, spec datapiov1.Pattern) (pattern, error) {
	query, err := parsePath(spec.Field)
	if err != nil {
		return nil, fmt.Errorf("%s.field: %w", path, err)
	}
	where, err := compileWhere(path+".where", spec.Where)
	if err != nil {
		return nil, err
	}
	offends := Verdict{Offends, fmt.Sprintf("%s: %s fails %s", path, spec.Field, where.operator)}
	return func(object map[string]any) Verdict {
		// A wildcard gives a map's values in any order. The least name keeps the reason, and so the status, steady.
		mismatch := ""
		for _, value := range query.Select(object) {
			if outcome := where.test(value); outcome == Offends {
				return offends
			} else if outcome == Undecided && (mismatch == "" || typeName(value) < mismatch) {
				mismatch = typeName(value)
			}
		}
		if mismatch == "" {
			return Verdict{Outcome: Complies}
		}
		return Verdict{Undecided, fmt.Sprintf("%s: %s is %s, which %s cannot compare with %s", path, spec.Field, mismatch, where.operator, where.against)}
	}, nil
}
