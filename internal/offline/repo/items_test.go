package repo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASelectorIsHeldAgainstTheObjectInTheRepository(t *testing.T) {
	t.Parallel()
	const (
		selecting = `{target: "spec.values.to[name=team,port=80].url", literal: "{{ .url }}"}`
		finding   = "error template: ExternalSecret flux-system/es: spec.target.template.templateFrom[0].target: spec.values.to[name=team,port=80] "
	)
	for reason, test := range map[string]struct{ items, entries, want string }{
		"one item":                  {"{name: other}, {name: team, port: 80}", selecting, ""},
		"none":                      {"{name: other}", selecting, finding + "matches no item"},
		"two":                       {"{name: team, port: 80}, {name: team, port: 80}", selecting, finding + "is ambiguous"},
		"a default may make one":    {"{name: team}", selecting, ""},
		"the template adds its own": {"{name: other}", `{target: spec.values, literal: "to: [{name: team, port: 80}]"}, ` + selecting, ""},
	} {
		found := strings.Join(findings(t, load(t, files{"c/ks.yaml": ks("app", "app"), "app/a.yaml": object("HelmRelease", "app", "spec: {interval: 1h, values: {to: ["+test.items+"]}}") +
			object("SecretStore", "s", "spec: {provider: {fake: {data: [{key: k, value: v}]}}}") +
			object("ExternalSecret", "es", `spec: {secretStoreRef: {name: s}, data: [{secretKey: url, remoteRef: {key: k}}], target: {name: app, creationPolicy: Merge,
  manifest: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}, template: {templateFrom: [`+test.entries+"]}}}")})), "\n")
		if test.want == "" {
			assert.NotContains(t, found, "error template", reason)
		} else {
			assert.Contains(t, found, test.want, reason)
		}
	}
}
