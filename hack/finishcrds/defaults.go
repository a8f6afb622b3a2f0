package main

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"inlay.dev/inlay/internal/kube/crds"
)

// defaults has JSON values by path. A path does not mention the lists on its way.
type defaults map[string]string

// These are the schema defaults of External Secrets Operator 2.9.0 on which its code relies: all but the zero values.
var (
	template = defaults{
		"engineVersion": `"v2"`, "mergePolicy": `"Replace"`, "templateFrom.target": `"Data"`,
		"templateFrom.configMap.items.templateAs": `"Values"`, "templateFrom.secret.items.templateAs": `"Values"`,
	}
	generatorRef   = defaults{"apiVersion": `"generators.external-secrets.io/v1alpha1"`}
	externalSecret = defaults{
		"refreshInterval": `"1h0m0s"`, "target": `{"creationPolicy":"Owner","deletionPolicy":"Retain"}`,
		"target.creationPolicy": `"Owner"`, "target.deletionPolicy": `"Retain"`, "dataFrom.rewrite.merge.conflictPolicy": `"Error"`,
		"dataFrom.rewrite.merge.priorityPolicy": `"Strict"`, "dataFrom.rewrite.merge.strategy": `"Extract"`,
	}.with("target.template", template).with("dataFrom.sourceRef.generatorRef", generatorRef)
	pushSecret = defaults{
		"refreshInterval": `"1h0m0s"`, "updatePolicy": `"Replace"`, "deletionPolicy": `"None"`, "secretStoreRefs.kind": `"SecretStore"`,
		"data.conversionStrategy": `"None"`, "dataTo.conversionStrategy": `"None"`, "dataTo.storeRef.kind": `"SecretStore"`,
	}.with("template", template).with("selector.generatorRef", generatorRef)
	vault = defaults{
		"version": `"v2"`, "auth.appRole.path": `"approle"`, "auth.cert.path": `"cert"`, "auth.gcp.path": `"gcp"`, "auth.jwt.path": `"jwt"`,
		"auth.kubernetes.mountPath": `"kubernetes"`, "auth.ldap.path": `"ldap"`, "auth.userPass.path": `"userpass"`,
	}
	provider = defaults{
		"aws.sessionTagsPolicy": `"None"`, "azurekv.authType": `"ServicePrincipal"`, "azurekv.environmentType": `"PublicCloud"`,
		"doppler.auth.oidcConfig.expirationSeconds": `600`, "gcpsm.secretVersionSelectionPolicy": `"LatestOrFail"`,
		"infisical.hostAPI": `"https://app.infisical.com/api"`, "infisical.secretsScope.expandSecretReferences": `true`, "infisical.secretsScope.secretsPath": `"/"`,
		"kubernetes.remoteNamespace": `"default"`, "kubernetes.server.url": `"kubernetes.default"`,
		"onepasswordSDK.cache.maxSize": `100`, "onepasswordSDK.cache.ttl": `"5m"`,
		"onepasswordSDK.integrationInfo.name": `"1Password SDK"`, "onepasswordSDK.integrationInfo.version": `"v1.0.0"`,
		"openBao.version": `"v2"`, "openBao.auth.appRole.path": `"approle"`, "openBao.auth.userPass.path": `"userpass"`,

		// Inlay lacks these providers, for which a cluster may keep the other controller.
		"beyondtrust.server.decrypt": `true`, "crd.server.url": `"kubernetes.default"`, "github.url": `"https://github.com/"`, "ngrok.apiUrl": `"https://api.ngrok.com"`,
		"onboardbase.apiHost": `"https://public.onboardbase.com/api/v1/"`, "onboardbase.environment": `"development"`, "onboardbase.project": `"development"`,
		"ovh.okmsTimeout": `30`, "pulumi.apiUrl": `"https://api.pulumi.com/api/esc"`, "pulumi.auth.oidcConfig.expirationSeconds": `600`,
	}.with("vault", vault)
	password     = defaults{"length": `24`, "encoding": `"raw"`}
	vaultDynamic = defaults{"resultType": `"Data"`}.with("provider", vault)
	acr          = defaults{"environmentType": `"PublicCloud"`}
	sshKey       = defaults{"keyType": `"rsa"`}
)

func defaultsOf(kind string) defaults {
	var none defaults
	return none.with("spec", map[string]defaults{
		"ExternalSecret": externalSecret, "ClusterExternalSecret": none.with("externalSecretSpec", externalSecret),
		"PushSecret": pushSecret, "ClusterPushSecret": none.with("pushSecretSpec", pushSecret),
		"SecretStore": none.with("provider", provider), "ClusterSecretStore": none.with("provider", provider),
		"Password": password, "VaultDynamicSecret": vaultDynamic, "ACRAccessToken": acr, "SSHKey": sshKey,
		"ClusterGenerator": none.with("generator", none.with("passwordSpec", password).with("vaultDynamicSecretSpec", vaultDynamic).
			with("acrAccessTokenSpec", acr).with("sshKeySpec", sshKey)),
	}[kind])
}

func (d defaults) with(prefix string, below defaults) defaults {
	all := defaults{}
	maps.Copy(all, d)
	for path, value := range below {
		all[prefix+"."+path] = value
	}
	return all
}

// addedMark is the title of a property that is there only for its defaults.
const addedMark = "added"

func addDefaults(root *apiextensionsv1.JSONSchemaProps, all defaults) {
	for _, path := range slices.Sorted(maps.Keys(all)) {
		addDefault(root, strings.Split(path, "."), all[path])
	}
}

func addDefault(node *apiextensionsv1.JSONSchemaProps, path []string, value string) {
	if len(path) == 0 {
		node.Default = &apiextensionsv1.JSON{Raw: []byte(value)}
		return
	}
	if node.Items != nil {
		node = node.Items.Schema
	}
	child, found := node.Properties[path[0]]
	if !found {
		if node.XPreserveUnknownFields == nil {
			panic("the schema has no field " + path[0])
		}
		child = apiextensionsv1.JSONSchemaProps{Title: addedMark, XPreserveUnknownFields: new(true)}
		if len(path) > 1 {
			child.Type, child.Properties = "object", map[string]apiextensionsv1.JSONSchemaProps{}
		}
	}
	addDefault(&child, path[1:], value)
	node.Properties[path[0]] = child
}

var opensDefault = regexp.MustCompile(`^ *default:`)

// asComments turns the lines of each default, and of each added property, into comments that start with crds.OperatorPrefix.
func asComments(text []byte) []byte {
	lines := slices.Collect(bytes.Lines(text))
	indent := func(i int) int { return len(lines[i]) - len(bytes.TrimLeft(lines[i], " ")) }
	var result []byte
	for start := 0; start < len(lines); {
		end, isOperators := start+1, opensDefault.Match(lines[start])
		title := strings.Repeat(" ", indent(start)+2) + "title: " + addedMark + "\n"
		for ; end < len(lines) && indent(end) > indent(start); end++ {
			isOperators = isOperators || string(lines[end]) == title
		}
		if !isOperators {
			result, start = append(result, lines[start]...), start+1
			continue
		}
		for ; start < end; start++ {
			if !bytes.HasSuffix(lines[start], []byte(" title: "+addedMark+"\n")) {
				result = slices.Concat(result, []byte(crds.OperatorPrefix), lines[start])
			}
		}
	}
	return result
}
