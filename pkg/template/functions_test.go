package template_test

import (
	"strings"
	"testing"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func TestTextEqualsPlainSprig(t *testing.T) {
	input := values{"a": "x<y", "n": "3", "json": `{"f":1.5,"i":2,"l":["p",null],"m":{}}`, "words": strings.Repeat("ab cd\n", 50)}
	for _, source := range []string{
		`{{ . }} {{ len . }} {{ list 1 nil "a" }} {{ fromJson .a }} {{ semver "1.2.3" }} {{ (semver "1.2.3").Minor }}`,
		`{{ index . "a" }}|{{ index . "gone" }}|{{ index (fromJson .json) "l" 0 }}|{{ index (fromJson .json) "gone" }}|{{ index .a 0 }}`,
		`{{ eq .a "q" "x<y" }} {{ ne 1 2 }} {{ lt "a" "b" }} {{ ge 1.5 1.5 }} {{ eq true true }} {{ eq (index .a 0) 120 }} {{ eq (fromJson .a) nil }} {{ eq .a nil }}`,
		`{{ eq .n 3 }}`, `{{ lt true false }}`, `{{ eq (list) (list) }}`, `{{ index (list) 0 }}`, `{{ eq 1 }}`, `{{ index nil 1 }}`,
		`{{ html .a }} {{ js .a }} {{ urlquery .a }} {{ print 1 2 "a" }} {{ println .a }} {{ printf "%05d %T %[1]x" 42 (add 1 1) }}`,
		`{{ and 0 (fail "x") }} {{ or .a (fail "x") }} {{ not .a }} {{ b64dec "!" }} {{ atoi .a }}`,
		`{{ range $i, $v := list "a" "b" "c" }}{{ if eq $i 0 }}{{ continue }}{{ else if eq $i 2 }}{{ break }}{{ end }}{{ $v }}{{ end }}{{ range 0 }}{{ else }}none{{ end }}`,
		`{{ $j := fromJson .json }}{{ printf "%.0f %v %.1f" $j.i $j.i $j.f }} {{ eq $j.i 2.0 }} {{ gt $j.i $j.f }} {{ add $j.i 1 }} {{ kindIs "float64" $j.i }} {{ toJson $j }}`,
		`{{ merge (dict "a" (dict "x" 1)) (dict "a" (dict "x" 2 "y" 2) "b" 3) }} {{ mustMergeOverwrite (dict "a" 1) (dict "a" 2) }}`,
		`{{ (toDate "2006-01-02" "2020-02-03").AddDate 0 1 0 | date "Jan 2" }} {{ "2006" | (toDate "2006" "1999").Format }}`,
		`{{ regexReplaceAll "(?m)^(a)b\\b" .words "${1}!" }} {{ regexSplit "\\s*" .words -1 }} {{ regexFindAll "\\Qb c" .words 3 }} {{ regexMatch "(" .a }}`,
		`{{ seq 3 }} {{ seq 5 -2 1 }} {{ untilStep 0 9 0 }} {{ splitn "," 2 "a,b,c" }} {{ repeat 0 "x" }} {{ wrapWith 2 "|" "abcde" }} {{ dict "odd" }}`,
		`{{- /* nothing */ -}}`, `{{ define "only" }}x{{ end }}`,
	} {
		var want strings.Builder
		plain := gotemplate.Must(gotemplate.New("").Funcs(sprig.TxtFuncMap()).Option("missingkey=error").Parse(source))
		wantErr := plain.Execute(&want, input)
		got, err := structured(input).Text(source)
		require.Equal(t, wantErr == nil, err == nil, "%s: %v, %v", source, wantErr, err)
		if err == nil {
			assert.Equal(t, want.String(), got, source)
		}
	}
}

func TestEncodingFunctions(t *testing.T) {
	input := values{
		"json": `{"id":87654321,"big":9007199254740993,"huge":123456789012345678901234,"exp":1e7}`,
		"yaml": "b: 2\na: [x, y]\n", "odd": "a\x7f\u0085",
	}
	for source, want := range map[string]string{
		`{{ range fromJson .json }}{{ . }} {{ end }}`:                                                                    "9007199254740993 10000000 123456789012345678901234 87654321 ",
		`{{ range fromYaml .json }}{{ . }} {{ end }}`:                                                                    "9007199254740993 10000000 123456789012345678901234 87654321 ",
		`{{ with fromJson .json }}{{ quote .id }} {{ eq .id 87654321 }} {{ lt .big .huge }} {{ toJson .huge }}{{ end }}`: `"87654321" true true 123456789012345678901234`,
		`{{ .yaml | fromYaml | toYaml }}`:                                                                                "a:\n- x\n- true\nb: 2",
		`{{ eq .odd (dict "k" .odd | toYaml | fromYaml).k }}`:                                                            "true",
		`{{ fromYaml "" }} {{ hasKey (fromYaml "a: b: c") "Error" }}`:                                                    "map[] true",
		`{{ fromJson "1 2" | default "none" }}`:                                                                          "none",
		`{{ hexdec "48690A" }}`:                                                                                          "Hi\n",
	} {
		got, err := structured(input).Text(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestFunctionsThatReachOutsideAreGone(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		_, err := structured(nil).Text("{{ if false }}{{ " + name + ` "x" }}{{ end }}`)
		assert.ErrorContains(t, err, "not defined", name)
	}
}

func TestATemplateCannotChangeWhatALaterOneSees(t *testing.T) {
	renderer := structured(values{"_0": "kept"})
	for _, source := range []string{
		`{{ mergeOverwrite (dict "a" .) (dict "a" (split "," "x,y")) }}`,
		`{{ mergeOverwrite (dict) (dict "a" .) (dict "a" (split "," "x,y")) }}`,
		`{{ define "left" }}x{{ end }}`,
	} {
		_, err := renderer.Text(source)
		require.NoError(t, err)
	}
	_, err := renderer.Text(`{{ set . "_0" "x" }}`)
	require.Error(t, err)
	_, err = renderer.Text(`{{ template "left" }}`)
	require.Error(t, err)

	got, err := renderer.Text("{{ . }}")
	require.NoError(t, err)
	assert.Equal(t, "map[_0:kept]", got)
}

func TestAMergeThatWouldMakeACycleEnds(t *testing.T) {
	got, err := structured(nil).Text(`{{ $a := dict "k" 1 }}{{ merge (dict "p" $a "q" $a) (dict "p" (dict "x" $a) "q" (dict "x" $a)) | toJson }}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"p":{"k":1,"x":{"k":1}},"q":{"k":1,"x":{"k":1}}}`, got)
}

func TestHtpasswdTakesAnAlgorithm(t *testing.T) {
	for _, call := range []string{`htpasswd "app" .pw`, `.pw | htpasswd "app"`, `htpasswd "app" .pw "bcrypt"`, `htpasswd "app" .pw "other"`} {
		line, err := structured(values{"pw": "myPassword"}).Text("{{ " + call + " }}")
		require.NoError(t, err, call)
		require.NoError(t, bcrypt.CompareHashAndPassword([]byte(strings.TrimPrefix(line, "app:")), []byte("myPassword")), call)
	}
	// The hash is the example in Apache's manual. It is cheap, so bcrypt's limit does not apply.
	lines, err := structured(values{"pw": "myPassword"}).Text(`{{ range 20 }}{{ htpasswd "app" $.pw "sha" }} {{ end }}`)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("app:{SHA}VBPuJHI7uixaa6LQGWx4s+5GKNE= ", 20), lines)
}
