package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/placeholder"
)

var templatePlace = regexp.MustCompile(`templates/[\w./-]+`)

// Input is all that a rendering depends on, beside the chart.
type Input struct {
	// Known is Actual as far as it may be shown.
	Actual, Known Side
	// Incomplete says that values are missing, whose keys are not known.
	Incomplete  bool
	KubeVersion string
	// APIs are served beside the built-in ones, as group/version and group/version/Kind.
	APIs []string
	// Timeout is DefaultTimeout if it is zero.
	Timeout time.Duration
}

// setting is what the sides of one Input share.
type setting struct {
	cluster *common.Capabilities
	timeout time.Duration
}

func (i Input) setting() (setting, error) {
	cluster, err := capabilities(i.KubeVersion, i.APIs)
	return setting{cluster, cmp.Or(i.Timeout, DefaultTimeout)}, err
}

// Output holds no secret, apart from its Objects and CRDs.
type Output struct {
	// Twins were rendered with placeholders for the secrets. They are the Objects if there are none.
	Objects, Twins []*unstructured.Unstructured
	// CRDs is how many of the first Objects come from crds/.
	CRDs int
	// Each of the Faults starts with a field of the HelmRelease.
	Faults, Notes []string
	// Lacks says why there are no Objects, where that may be for want of a value.
	Lacks string
}

// Render renders the chart and, if a secret has a part in it, a twin.
func (c *Chart) Render(ctx context.Context, input Input) (output Output) {
	in, err := input.setting()
	if err == nil {
		err = c.check(in.cluster)
	}
	if err != nil {
		return Output{Faults: []string{c.describe(err)}}
	}
	twin, hasSecrets := input.Known, !reflect.DeepEqual(input.Actual, input.Known)
	if hasSecrets {
		twin.Values = c.disguise("value", input.Actual.Values, twin.Values).(map[string]any)
	}
	if !input.Actual.Release.Spec.Install.DisableSchemaValidation {
		if output.Faults, output.Notes = c.validate(input, twin, in.cluster); len(output.Faults) > 0 {
			return output
		}
	}

	output.Objects, output.CRDs, err = c.objects(ctx, input.Actual, in)
	if _, ranAway := errors.AsType[runawayError](err); ranAway {
		// Each further attempt would take as long.
		return Output{Faults: []string{c.describe(err)}}
	}
	output.Twins = output.Objects
	twinErr := err
	if hasSecrets {
		output.Twins, _, twinErr = c.objects(ctx, twin, in)
	}
	switch {
	case err != nil:
		message := c.describe(c.safeError(err, twinErr))
		if input.Incomplete || placeholder.In(input.Actual.Values) && c.withStandIns(ctx, input.Actual, in) != nil {
			_, reason, _ := strings.Cut(message, ": ")
			output.Lacks = "without the values that are not at hand, " + reason
		} else {
			output.Faults = []string{message}
		}
		output.Objects, output.Twins = nil, nil
	case twinErr != nil:
		if output.Twins = c.withStandIns(ctx, twin, in); output.Twins == nil {
			output.Notes = append(output.Notes, "its objects are masked whole, since the chart renders only with the real secrets")
		}
	}
	return output
}

func (c *Chart) validate(input Input, twin Side, cluster *common.Capabilities) (faults, notes []string) {
	actual, err := c.prepare(input.Actual, cluster)
	if err != nil {
		// Rendering reports it.
		return nil, nil
	}
	v := validation{chart: c, values: actual.values(), incomplete: input.Incomplete}
	if reflect.DeepEqual(input.Actual.Values, twin.Values) {
		v.twin = v.values
	} else if shown, err := c.prepare(twin, cluster); err == nil {
		v.twin = shown.values()
	}
	v.check(actual.chart, nil)
	slices.Sort(v.faults)
	return slices.Compact(v.faults), v.notes
}

func (c *Chart) objects(ctx context.Context, side Side, in setting) (objects []*unstructured.Unstructured, crds int, err error) {
	prepared, err := c.prepare(side, in.cluster)
	if err != nil {
		return nil, 0, err
	}
	if objects, err = prepared.crds(); err != nil {
		return nil, 0, err
	}
	texts, err := c.execute(ctx, task{
		Name: side.Release.ReleaseName(), Namespace: side.Release.ReleaseNamespace(), Version: side.Version, Values: side.Values, Cluster: in.cluster,
	}, in.timeout)
	if err != nil {
		return nil, 0, err
	}
	rendered, err := prepared.objects(ctx, texts)
	return append(objects, rendered...), len(objects), err
}

// withStandIns gives the objects for the first stand-in with which the chart renders, or nil.
func (c *Chart) withStandIns(ctx context.Context, side Side, in setting) []*unstructured.Unstructured {
	for _, standIn := range standIns {
		if objects, _, err := c.objects(ctx, side.withStandIn(standIn), in); err == nil {
			return objects
		}
	}
	return nil
}

// Alternatives gives the objects for each stand-in with which the chart renders, if the values have placeholders.
// What differs among them follows from a value that is not at hand. They may hold secrets.
func (c *Chart) Alternatives(ctx context.Context, input Input) (all [][]*unstructured.Unstructured) {
	in, err := input.setting()
	if err != nil || !placeholder.In(input.Actual.Values) {
		return nil
	}
	for _, standIn := range standIns {
		if objects, _, err := c.objects(ctx, input.Actual.withStandIn(standIn), in); err == nil {
			all = append(all, objects)
		}
	}
	return all
}

// safeError takes no more from the real error than the name of a template, since a chart may have encoded a secret into it.
func (c *Chart) safeError(actual, twin error) error {
	place := templatePlace.FindString(actual.Error())
	if twin != nil && templatePlace.FindString(twin.Error()) == place {
		return twin
	}
	const hidden = "the message may hold a secret, and shows with --show-secrets"
	if failed, isPatch := errors.AsType[patchError](actual); isPatch {
		return patchError{failed.index, errors.New(hidden)}
	}
	for name := range c.files {
		if place != "" && strings.HasSuffix("/"+name, "/"+place) {
			return fmt.Errorf("%s: %s", place, hidden)
		}
	}
	return errors.New(hidden)
}

func (c *Chart) describe(err error) string {
	if failed, isPatch := errors.AsType[patchError](err); isPatch {
		return fmt.Sprintf("spec.postRenderers[%d]: %s", failed.index, oneLine(err))
	}
	return fmt.Sprintf("spec: the chart %s does not render: %s", c.Name, oneLine(err))
}
