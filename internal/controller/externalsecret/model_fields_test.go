package externalsecret_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The model names a field by its steps, joined by colons. A list item's step is its name or port.
const (
	passwordField = "data:password"
	urlField      = "data:url"
	hashField     = "data:hash"
	hostField     = "data:host"
	ourHostItem   = "hosts:ours:token"
	fluxLabel     = "labels:kustomize.toolkit.fluxcd.io/name"
)

var (
	generatedFields = []string{passwordField, urlField, hashField}
	listKeys        = map[string]string{"hosts": "name", "listeners": "port"}
)

// renderable lists the fields that a template may fill from the store.
func renderable(kind targetKind) []string {
	fields := []string{hostField, "data:extra", "labels:ours"}
	if kind.kind == widget.kind {
		fields = append(fields, "ref:token", ourHostItem, "listeners:1:token", "values:db:token")
	}
	return fields
}

// unrendered lists the fields that only other managers write.
func unrendered(kind targetKind) []string {
	fields := []string{"data:a", "data:b", "labels:team", "annotations:note", fluxLabel}
	if kind.kind == widget.kind {
		fields = append(fields, "ref:name", "hosts:a:token", "hosts:b:token", "listeners:1:note", "listeners:2:token", "values:db:user", "values:size")
	}
	return fields
}

func isMetadataField(field string) bool {
	return strings.HasPrefix(field, "labels:") || strings.HasPrefix(field, "annotations:")
}

// holderOf gives the map that holds a field, and the field's key in it. It adds to root what is missing on the way.
func holderOf(kind targetKind, root map[string]any, field string) (map[string]any, string) {
	steps := strings.Split(field, ":")
	if isMetadataField(field) {
		steps = append([]string{"metadata"}, steps...)
	} else if kind.kind == widget.kind {
		steps = append([]string{"spec"}, steps...)
	}
	node := root
	for ; len(steps) > 1; steps = steps[1:] {
		key, isList := listKeys[steps[0]]
		if !isList {
			if node[steps[0]] == nil {
				node[steps[0]] = map[string]any{}
			}
			node = node[steps[0]].(map[string]any)
			continue
		}
		var id any = steps[1]
		if port, err := strconv.ParseInt(steps[1], 10, 64); err == nil {
			id = port
		}
		items, _ := node[steps[0]].([]any)
		at := slices.IndexFunc(items, func(item any) bool { return item.(map[string]any)[key] == id })
		if at < 0 {
			at, items = len(items), append(items, map[string]any{key: id})
		}
		node[steps[0]] = items
		node, steps = items[at].(map[string]any), steps[1:]
	}
	return node, steps[0]
}

func setField(kind targetKind, target *unstructured.Unstructured, field, value string) {
	if kind.kind == secret.kind && !isMetadataField(field) {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	holder, key := holderOf(kind, target.Object, field)
	holder[key] = value
}

// fieldsIn gives the value of each field that the target has.
func fieldsIn(kind targetKind, target *unstructured.Unstructured) keys {
	found := keys{}
	if target == nil {
		return found
	}
	root := target.DeepCopy().Object
	for _, field := range slices.Concat(generatedFields, renderable(kind), unrendered(kind)) {
		holder, key := holderOf(kind, root, field)
		if value, isSet := holder[key].(string); isSet {
			found[field] = value
		}
	}
	for key, value := range kind.keysOf(target) {
		found["data:"+key] = value
	}
	return found
}

// digestOf is the same for all the forms of one password.
func digestOf(field, value string) string {
	switch field {
	case hashField:
		return value
	case urlField:
		value, _ = url.QueryUnescape(strings.TrimSuffix(strings.TrimPrefix(value, "db://app:"), "@server"))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(value)))
}

// templateFor gives the template that renders these fields.
func templateFor(fields []string) map[string]any {
	texts := keys{passwordField: "{{ .password }}", urlField: "db://app:{{ .password | urlquery }}@server", hashField: "{{ .password | sha256sum }}"}
	lines := keys{
		"ref:token": "ref: {token: {{ .host }} }", ourHostItem: "hosts: [{name: ours, token: {{ .host }} }]",
		"listeners:1:token": "listeners: [{port: 1, token: {{ .host }} }]", "values:db:token": "values: {db: {token: {{ .host }} } }",
	}
	data, template := keys{}, map[string]any{}
	var spec []string
	for _, field := range fields {
		switch group, key, _ := strings.Cut(field, ":"); {
		case group == "labels":
			template["metadata"] = map[string]keys{"labels": {key: "constant"}}
		case group != "data":
			spec = append(spec, lines[field])
		case texts[field] != "":
			data[key] = texts[field]
		default:
			data[key] = "{{ .host }}"
		}
	}
	template["data"] = data
	if len(spec) > 0 {
		template["templateFrom"] = []keys{{"target": "spec", "literal": strings.Join(spec, "\n")}}
	}
	return template
}
