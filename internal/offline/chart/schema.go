package chart

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/offline/placeholder"
)

const schemaURL = "file:///values.schema.json"

var english = message.NewPrinter(language.English)

// schema compiles each text once. Helm does so for each release, and follows a $ref to any URL or file.
func (c *Chart) schema(text []byte) (*jsonschema.Schema, error) {
	once, _ := c.schemas.LoadOrStore(&text[0], sync.OnceValues(func() (*jsonschema.Schema, error) {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			return nil, err
		}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		if err := compiler.AddResource(schemaURL, document); err != nil {
			return nil, err
		}
		return compiler.Compile(schemaURL)
	}))
	return once.(func() (*jsonschema.Schema, error))()
}

// validation checks values against the schemas of a chart and its subcharts.
type validation struct {
	chart *Chart
	// twin says what a message may quote.
	values, twin  map[string]any
	incomplete    bool
	faults, notes []string
}

func (v *validation) check(chart *helm.Chart, path []string) {
	values, _ := at(v.values, path)
	if values == nil {
		return
	}
	for _, subchart := range chart.Dependencies() {
		v.check(subchart, slices.Concat(path, []string{subchart.Name()}))
	}
	if len(chart.Schema) == 0 {
		return
	}
	schema, err := v.chart.schema(chart.Schema)
	if _, outside := errors.AsType[*jsonschema.LoadURLError](err); outside {
		v.notes = append(v.notes, fmt.Sprintf("the values are not checked against the schema of %s, which refers to another file", chart.Name()))
	} else if err != nil {
		v.faults = append(v.faults, fmt.Sprintf("spec: the values.schema.json of %s is not valid: %s", chart.Name(), oneLine(err)))
	} else if failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); failed {
		v.faults = append(v.faults, v.explain(failure, path)...)
	}
}

// explain passes over what may be due to a value that is not at hand.
func (v *validation) explain(failure *jsonschema.ValidationError, prefix []string) (faults []string) {
	_, isAnyOf := failure.ErrorKind.(*kind.AnyOf)
	_, isOneOf := failure.ErrorKind.(*kind.OneOf)
	for _, cause := range failure.Causes {
		inner := v.explain(cause, prefix)
		if len(inner) == 0 && (isAnyOf || isOneOf) {
			return nil
		}
		faults = append(faults, inner...)
	}
	if len(failure.Causes) > 0 && (len(faults) == 0 || !isAnyOf && !isOneOf) {
		return faults
	}
	path := slices.Concat(prefix, failure.InstanceLocation)
	value, _ := at(v.values, path)
	_, isRequired := failure.ErrorKind.(*kind.Required)
	if text, _ := value.(string); placeholder.Pattern.MatchString(text) || v.incomplete && isRequired {
		return nil
	}
	twin, shown := at(v.twin, path)
	reason := failure.ErrorKind.LocalizedString(english)
	if extra, isExtra := failure.ErrorKind.(*kind.AdditionalProperties); isExtra {
		// The key's own line is where the mistake is.
		for _, key := range extra.Properties {
			_, shown := at(v.twin, slices.Concat(path, []string{key}))
			faults = append(faults, shown+": the chart's schema does not allow this key")
		}
		return faults
	} else if len(failure.Causes) > 0 {
		slices.Sort(faults)
		reason = "it fits none of the forms: " + strings.Join(slices.Compact(faults), "; ")
	} else if !isRequired && !reflect.DeepEqual(value, twin) {
		reason = "a secret value fails its " + strings.Join(failure.ErrorKind.KeywordPath(), "/")
	}
	return []string{shown + ": the chart's schema refuses it: " + reason}
}

// at gives the value at a path, and as much of the path as there is, as a field of the HelmRelease.
func at(node any, keys []string) (any, string) {
	shown := "spec.values"
	for _, key := range keys {
		list, _ := node.([]any)
		fields, _ := node.(map[string]any)
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(list) {
			node, shown = list[index], shown+"["+key+"]"
		} else if field, found := fields[key]; found {
			node, shown = field, shown+strings.TrimPrefix(fieldpath.Path{{Key: "x"}, {Key: key}}.String(), "x")
		} else {
			return nil, shown
		}
	}
	return node, shown
}

// oneLine keeps both ends of a long message, since Helm's has the outermost template first and the cause last.
func oneLine(err error) string {
	const kept = 100
	words := strings.Fields(err.Error())
	if len(words) > 2*kept {
		words = slices.Replace(words, kept, len(words)-kept, "…")
	}
	return strings.Join(words, " ")
}
