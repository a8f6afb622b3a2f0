package targets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// CheckItems foretells, without the real values, that Plan would refuse to merge into object because a selector finds no item or several.
// sample is the target as rendered from any values. mayChange says whether something could still add the item to a list.
func CheckItems(es *v1.ExternalSecret, sample, object map[string]any, mayChange func(list any, selector fieldpath.Selector) bool) error {
	template := es.Spec.Target.Template
	if template == nil || !es.Spec.Target.Creation().Merges() {
		return nil
	}
	for i, entry := range template.TemplateFrom {
		// Validate reports a path that does not parse.
		path, _ := fieldpath.Parse(entry.Target)
		_, err := path.Locate(object)
		failure, failed := errors.AsType[*fieldpath.SelectorError](err)
		if !failed || !placeAt(sample, path).exists {
			continue
		}
		list, selector := failure.Path[:len(failure.Path)-1], failure.Path[len(failure.Path)-1].Selector
		writesList := func(other v1.TemplateFrom) bool { return mayWriteWhole(es, other, list) }
		if failure.Matches > 1 || !slices.ContainsFunc(template.TemplateFrom, writesList) && !mayChange(placeAt(object, list).value, selector) {
			return fmt.Errorf("%s.target: %w in %s", templateFromPath(i), failure, es.TargetReference())
		}
	}
	return nil
}

// mayWriteWhole reports whether an entry could render a list, and so add items of its own.
func mayWriteWhole(es *v1.ExternalSecret, entry v1.TemplateFrom, list fieldpath.Path) bool {
	to, err := parseDestination(entry.Target, es.TargetReference())
	if err != nil || len(to.path) > len(list) || !slices.Equal(to.path, list[:len(to.path)]) {
		return false
	}
	return len(to.path) == len(list) || entry.ConfigMap != nil || entry.Secret != nil || entry.Literal != nil && strings.Contains(*entry.Literal, list[len(to.path)].Key)
}
