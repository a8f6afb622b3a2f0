package chart

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	"helm.sh/helm/v4/pkg/chart/common"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Texts has what the entries of spec.valuesFrom lead to, by their index. An entry that it lacks is passed over.
type Texts map[int]string

// textClient serves Flux's library each text as a ConfigMap that is named by its index.
type textClient struct {
	client.Client
	texts Texts
}

func (c textClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	index, err := strconv.Atoi(key.Name)
	into.(*corev1.ConfigMap).Data = map[string]string{"text": c.texts[index]}
	return err
}

// IsValues reports whether a text is a document of values.
func IsValues(text string) bool {
	_, err := common.ReadValues([]byte(text))
	return err == nil
}

// Values merges the texts and spec.values with helm-controller's library. Its error quotes no value.
func (s Spec) Values(ctx context.Context, texts Texts) (map[string]any, error) {
	var refs []meta.ValuesReference
	for i, ref := range s.ValuesFrom {
		if _, found := texts[i]; found {
			ref.Kind, ref.Name, ref.ValuesKey = "ConfigMap", strconv.Itoa(i), "text"
			refs = append(refs, ref)
		}
	}
	// A targetPath writes into the maps that it is given.
	values, err := chartutil.ChartValuesFromReferences(ctx, logr.Discard(), textClient{texts: texts}, "", runtime.DeepCopyJSON(s.Inline), refs...)
	switch failed, known := errors.AsType[*chartutil.ErrValuesReference](err); {
	case err == nil:
		return values, nil
	case !known:
		return nil, errors.New("spec.valuesFrom: the values cannot be merged")
	case errors.Is(err, chartutil.ErrValueMerge):
		return nil, fmt.Errorf("spec.valuesFrom[%s]: the value cannot be set at targetPath; commas, braces and backslashes are syntax there, unless literal is true", failed.Name.Name)
	default:
		return nil, fmt.Errorf("spec.valuesFrom[%s]: its text is no YAML map; a single value needs a targetPath", failed.Name.Name)
	}
}
