package staterules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/staterules"
)

func TestCEL(t *testing.T) {
	object := "{metadata: {name: a}, password: hunter2, memory: 512Mi, count: 2, list: [" + strings.Repeat("1, ", 200) + "1]}"
	complies, offends := staterules.Verdict{Outcome: staterules.Complies}, staterules.Verdict{Outcome: staterules.Offends, Reason: "spec.match.cel: is false"}
	undecided := func(reason string) staterules.Verdict {
		return staterules.Verdict{Outcome: staterules.Undecided, Reason: "spec.match.cel: " + reason}
	}
	for expression, want := range map[string]staterules.Verdict{
		"has(object.metadata.name) && object.count < 2.5":     complies,
		"quantity(object.memory).isLessThan(quantity('1Gi'))": complies,
		"has(object.metadata.labels)":                         offends,
		"object.metadata.?labels.?team.hasValue()":            offends,

		"object.metadata.labels.team == 'a'":    undecided(`the object has no key "labels"; test for it with has(), or select it with .?`),
		"object.metadata[object.password] == 1": undecided("the object lacks a key that the expression reads"),
		"object.password > 3":                   undecided("an operator or function meets a type that it does not take"),
		"quantity(object.password).isInteger()": undecided("fails on a value of this object"),
		"object.password":                       undecided("gives no boolean"),

		"object.list.all(a, object.list.all(b, '" + strings.Repeat("a", 1000) + "'.matches(object.memory) == false))": undecided("exceeds the cost limit on this object"),
	} {
		assert.Equal(t, want, judge(t, fmt.Sprintf("{cel: %q}", expression), object), expression)
	}
}
