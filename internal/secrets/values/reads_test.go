package values_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/values"
)

func TestReadsKey(t *testing.T) {
	const yes, maybe, no = values.Matches, values.MayMatch, values.NoMatch
	const vault = "vault: {path: secret}"
	for _, test := range []struct {
		provider, entry, key string
		want                 values.Match
	}{
		{vault, "extract: {key: shop/db}", "secret/data/shop/db", yes},
		{vault, "extract: {key: secret/shop/db}", "/shop//db", yes},
		{vault, "extract: {key: shop/db2}", "shop/db", no},
		{vault, "extract: {key: shop/db}, sourceRef: {storeRef: {name: s, kind: ClusterSecretStore}}", "shop/db", no},
		{"vault: {path: kv, version: v1}", "extract: {key: kv/data/db}", "db", no},
		{"vault: {}", "extract: {key: kv/data/db}", "kv/db", yes},
		{"vault: {}", "find: {path: kv/data, name: {regexp: ^kv/data/db$}}", "kv/db", yes},
		{vault, "find: {path: shop, name: {regexp: ^shop/d}}", "secret/shop/db", yes},
		{vault, "find: {path: sho}", "shop/db", no},
		{vault, "find: {name: {regexp: ^shop/db$}}", "shop/db", yes},
		{vault, `find: {path: "", name: {regexp: ^/shop}}`, "shop/db", yes},
		{vault, "find: {name: {regexp: cache}}", "shop/db", no},
		{vault, "find: {tags: {team: shop}}", "shop/db", maybe},
		{"aws: {prefix: prod/}", "extract: {key: db}", "prod/db", yes},
		{"aws: {}", "extract: {key: 'arn:aws:secretsmanager:eu-west-1:1:secret:prod/db-AbC123'}", "prod/db", yes},
		{"aws: {prefix: prod/}", "find: {path: prod, name: {regexp: db}}", "db", yes},
		{"azurekv: {}", "extract: {key: secret/DB}", "db", yes},
		{"onepassword: {}", "find: {path: db, name: {regexp: user}}", "db", yes},
		{"onepassword: {}", "find: {name: {regexp: user}}", "db", maybe},
		{"kubernetes: {}", "find: {path: ignored, name: {regexp: ^db}}", "db", yes},
		{"fake: {}", "find: {name: {regexp: ^shop/}}", "shop/db", yes},
	} {
		var provider v1.Provider
		var spec v1.ExternalSecretSpec
		require.NoError(t, yaml.Unmarshal([]byte(test.provider), &provider))
		require.NoError(t, yaml.Unmarshal([]byte("{secretStoreRef: {name: s}, dataFrom: [{"+test.entry+"}]}"), &spec))
		assert.Equal(t, test.want, values.ReadsKey(&spec, v1.SecretStoreRef{Kind: v1.SecretStoreKind, Name: "s"}, &provider, test.key), "%+v", test)
	}
}
