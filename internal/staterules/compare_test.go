package staterules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/staterules"
)

var marks = map[staterules.Outcome]string{staterules.Complies: "y", staterules.Offends: "n", staterules.Undecided: "?"}

func TestOperatorsAndTypes(t *testing.T) {
	values := []string{"null", "true", "false", "1", "2", "2.5", "'2'", "b", "c", "[2]", "{k: 2}"}
	// y complies, n offends, ? cannot be compared.
	for where, want := range map[string]string{
		//                    null true false 1 2 2.5 '2' b c [2] {k}
		"$eq, null":       "y n n n n n n n n n n",
		"$ne, null":       "n y y y y y y y y y y",
		"$eq, true":       "n y n ? ? ? ? ? ? ? ?",
		"$ne, true":       "y n y ? ? ? ? ? ? ? ?",
		"$eq, 2":          "n ? ? n y n ? ? ? ? ?",
		"$ne, 2":          "y ? ? y n y ? ? ? ? ?",
		"$eq, 2.5":        "n ? ? n n y ? ? ? ? ?",
		"$eq, b":          "n ? ? ? ? ? n y n ? ?",
		"$ne, b":          "y ? ? ? ? ? y n y ? ?",
		"$eq, [2]":        "n ? ? ? ? ? ? ? ? y ?",
		"$ne, [3]":        "y ? ? ? ? ? ? ? ? y ?",
		"$eq, ['2']":      "n ? ? ? ? ? ? ? ? ? ?",
		"$eq, [2, 2]":     "n ? ? ? ? ? ? ? ? n ?",
		"$eq, {k: 2}":     "n ? ? ? ? ? ? ? ? ? y",
		"$eq, {k: '2'}":   "n ? ? ? ? ? ? ? ? ? ?",
		"$eq, {j: null}":  "n ? ? ? ? ? ? ? ? ? n",
		"$ne, {}":         "y ? ? ? ? ? ? ? ? ? y",
		"$lt, 2":          "? ? ? y n n ? ? ? ? ?",
		"$lte, 2":         "? ? ? y y n ? ? ? ? ?",
		"$gt, 2":          "? ? ? n n y ? ? ? ? ?",
		"$gte, 2":         "? ? ? n y y ? ? ? ? ?",
		"$gt, 1.5":        "? ? ? n y y ? ? ? ? ?",
		"$lt, b":          "? ? ? ? ? ? y n n ? ?",
		"$lte, b":         "? ? ? ? ? ? y y n ? ?",
		"$gt, b":          "? ? ? ? ? ? n n y ? ?",
		"$gte, b":         "? ? ? ? ? ? n y y ? ?",
		"$in, [1, 2.5]":   "n ? ? y n y ? ? ? ? ?",
		"$nin, [1, 2.5]":  "y ? ? n y n ? ? ? ? ?",
		"$in, [b, null]":  "y ? ? ? ? ? n y n ? ?",
		"$nin, [a, b]":    "y ? ? ? ? ? y n y ? ?",
		"$in, [2, b]":     "n ? ? ? y ? ? y ? ? ?",
		"$in, [[2], [3]]": "n ? ? ? ? ? ? ? ? y ?",
		"$in, []":         "n n n n n n n n n n n",
		"$nin, []":        "y y y y y y y y y y y",
	} {
		pattern := "{field: a, where: [" + where + "]}"
		var got []string
		for _, value := range values {
			got = append(got, marks[judge(t, pattern, "a: "+value).Outcome])
		}
		assert.Equal(t, want, strings.Join(got, " "), where)
		assert.Equal(t, staterules.Complies, judge(t, pattern, "other: 1").Outcome, "a missing field complies with %s", where)
	}
}

func TestLargeIntegersAreExact(t *testing.T) {
	assert.Equal(t, staterules.Complies, judge(t, "{field: a, where: [$gt, 9007199254740992]}", "a: 9007199254740993").Outcome)
}

func TestOneOfAndAllOf(t *testing.T) {
	branches := map[rune]string{'y': "{field: a, where: [$eq, 1]}", 'n': "{field: a, where: [$eq, 2]}", '?': "{field: a, where: [$eq, '1']}"}
	for pair, want := range map[string]struct{ oneOf, allOf string }{
		"yy": {"y", "y"}, "yn": {"y", "n"}, "ny": {"y", "n"}, "nn": {"n", "n"},
		"y?": {"y", "?"}, "?y": {"y", "?"}, "n?": {"?", "n"}, "?n": {"?", "n"}, "??": {"?", "?"},
	} {
		list := fmt.Sprintf("[%s, %s]", branches[rune(pair[0])], branches[rune(pair[1])])
		assert.Equal(t, want.oneOf, marks[judge(t, "{oneOf: "+list+"}", "a: 1").Outcome], pair)
		assert.Equal(t, want.allOf, marks[judge(t, "{allOf: "+list+"}", "a: 1").Outcome], pair)
		assert.Equal(t, want.oneOf, marks[judge(t, "{allOf: [{oneOf: [{oneOf: "+list+"}]}]}", "a: 1").Outcome], pair)
	}
}

func TestAReasonNamesThePatternAndNoValue(t *testing.T) {
	for pattern, reason := range map[string]string{
		"{allOf: [{cel: 'true'}, {field: a, where: [$eq, hunter3]}]}":  "spec.match.allOf[1]: a fails $eq",
		"{oneOf: [{cel: 'false'}, {field: a, where: [$ne, hunter2]}]}": "spec.match.oneOf: no branch holds",
		"{oneOf: [{cel: 'false'}, {field: a, where: [$in, [1, b]]}]}":  "spec.match.oneOf[1]: a is a string, which $in cannot compare with a number and a string",
	} {
		assert.Equal(t, reason, judge(t, pattern, "a: hunter2").Reason)
	}
}
