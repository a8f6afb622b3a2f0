package redact_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"inlay.dev/inlay/internal/redact"
)

func redactorOf(value string) *redact.Redactor {
	return redact.New(map[string][]byte{"key": []byte(value)})
}

func TestFreeText(t *testing.T) {
	for _, test := range []struct{ reason, value, message, want string }{
		{"one character is a value", "7", "pin 7 has 17 uses", "pin <redacted> has 17 uses"},
		{"a common word may be the whole value", "invalid", "invalid is too short", "<redacted> is too short"},
		{"a file's words do not hide the rule", "# this must be set\nlevel: 3", "field must be set", "field must be set"},
		{"one line of a file is part of it", "user: bob\npin: 4711\n", "4711 is weak for bob", "<redacted> is weak for <redacted>"},
		{"a number changes its spelling", "87654321", "8.7654321e+07 is large", "<redacted> is large"},
		{"either end may be left", "correcthorse", "co****rse is weak", "<redacted>****<redacted> is weak"},
		{"case changes beyond ASCII", "größe", "GRÖßE is weak", "<redacted> is weak"},
		{"a value joins a word", "4711", "code4711 is weak", "code<redacted> is weak"},
		{"a value's place goes, whatever it holds", "x", `a: Invalid value: map[string]interface {}{"b":"c }"}: bad`, "a: Invalid value: <redacted>: bad"},
		{"a cut value takes the rest", "x", `a: Invalid value: {"b":"cut: short`, "a: Invalid value: <redacted>"},
		{"an empty value hides nothing", "", "nothing is wrong", "nothing is wrong"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			assert.EqualError(t, redactorOf(test.value).Error(errors.New(test.message)), test.want)
		})
	}
}

func TestNoFormOfARandomValueIsLeft(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// It spells no common word, since those stay.
	alphabet := []rune("bcxyzQRS0189 \n\t\"'\\:,{}[]<>&#$%-_./é")
	for range 500 {
		runes := make([]rune, 8+random.IntN(30))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		value := "Z" + string(runes) + "9"
		redactor := redactorOf(value)
		for _, form := range []string{
			value, strings.ToUpper(value), strconv.Quote(value), strconv.QuoteToASCII(value), url.QueryEscape(value), string(runes[:7]),
			base64.StdEncoding.EncodeToString([]byte(value)), hex.EncodeToString([]byte(value)), fmt.Sprintf("%d", []byte(value)),
		} {
			message := redactor.Error(fmt.Errorf("HUH (%s) HUH", form)).Error()
			left := strings.NewReplacer("<redacted>", "", "HUH", "").Replace(message)
			require.False(t, len(strings.TrimSpace(form)) >= 6 && strings.ContainsAny(left, "abcxyzABCXYZQRS0189é"), "%q as %q gave %q", value, form, message)
		}
	}
}

func TestErrorListIsSortedAndBounded(t *testing.T) {
	var faults field.ErrorList
	for i := range 500 {
		faults = append(faults, field.Invalid(field.NewPath("spec", fmt.Sprintf("f%03d", i)), map[string]any{"a": "hunter2"}, "too weak"))
	}
	message := redactorOf("hunter2").Error(faults.ToAggregate()).Error()
	assert.Regexp(t, `^spec.f000: Invalid value: too weak; .*; and 490 more$`, message)
	slices.Reverse(faults)
	require.EqualError(t, redactorOf("hunter2").Error(faults.ToAggregate()), message)

	assert.LessOrEqual(t, len(redactorOf("x").Error(errors.New(strings.Repeat("long ", 1e5))).Error()), 1024)
}

func TestCauseIsKnownButOutOfReach(t *testing.T) {
	clean := redactorOf("hunter2").Error(fmt.Errorf("sending hunter2: %w", context.DeadlineExceeded))
	require.ErrorIs(t, clean, context.DeadlineExceeded)
	require.NoError(t, errors.Unwrap(clean))
	assert.NotContains(t, fmt.Sprintf("%#v", clean), "hunter2")
	assert.NoError(t, redactorOf("hunter2").Error(nil))
}

func TestNames(t *testing.T) {
	var names redact.Names
	plain := redact.Name{Kind: "Deployment", Namespace: "shop", Name: "grafana"}
	names.Add(plain, plain)
	names.Add(redact.Name{Kind: "Widget", Name: "hunter2-tls"}, redact.Name{Kind: "Widget", Name: "${pw}-tls"})
	redactor := redactorOf("postgres://grafana:hunter2@db/shop").WithNames(names)

	for _, test := range []struct{ reason, message, want string }{
		{"a name stays, whatever it shares with a value", "[Deployment/shop/grafana: hunter2 is weak]", "[Deployment/shop/grafana: <redacted> is weak]"},
		{"it can end a sentence", "see Deployment/shop/grafana.", "see Deployment/shop/grafana."},
		{"a longer one is not known", "Deployment/shop/grafana-hunter2", "Deployment<redacted>-<redacted>"},
		{"quotes go with all that they hold", `bad "x Deployment/shop/grafana y" here`, "bad <redacted> here"},
		{"a value in a name is shown as it was written", "Widget/hunter2-tls is bad", "Widget/${pw}-tls is bad"},
		{"and stays so", "Widget/${pw}-tls is bad", "Widget/${pw}-tls is bad"},
	} {
		assert.EqualError(t, redactor.Error(errors.New(test.message)), test.want, test.reason) //nolint:testifylint // Each case stands alone.
	}
	assert.EqualError(t, redactor.Error(apierrors.NewNotFound(schema.GroupResource{Resource: "widgets"}, "hunter2-tls")), `widgets "${pw}-tls" not found`)
}

func TestAKeyFromAValueIsHiddenWhole(t *testing.T) {
	for _, key := range []string{"correct horse key 42", "name of the key", "key.of.horses", `the "horse" key`} {
		object := map[string]any{"spec": map[string]any{key: "v"}}
		redactor := redact.New(map[string][]byte{"v": fmt.Appendf(nil, `{%q: "v"}`, key)}, object)
		require.EqualError(t, redactor.Error(field.Forbidden(field.NewPath("spec", key), "unknown field")), "spec.<redacted>: Forbidden: unknown field")
	}
}
