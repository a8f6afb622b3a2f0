package replication_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/kube/fingerprint"
)

func TestTheAnnotationsSelectNamespaces(t *testing.T) {
	w := parallelWorld(t, "Secret")
	const all, selector = "replizieren.dev/replicate-all: ", "inlay.dev/replicate-selector: "
	a, b, team := w.a, w.b, "team="+w.name
	w.Patch(namespace(b), "metadata: {labels: {team: "+w.name+"}}")
	if w.Get(namespace("true")) == nil {
		w.Create(namespace("true"), "")
	}
	everywhere := []string{a, b, "true"}

	cases := map[string]struct {
		annotations string
		want        []string
		warning     string
	}{
		"one name":                          {annotations: to(a), want: []string{a}},
		"several, with spaces":              {annotations: to(" "+a, " "+b+" "), want: []string{a, b}},
		"empty entries":                     {annotations: to("", a, "", b, ""), want: []string{a, b}},
		"a block scalar":                    {annotations: to(a + "\r\n" + b + "\n"), want: []string{a, b}},
		"the source's own is left out":      {annotations: to(w.home, a), want: []string{a}},
		"a missing one holds up no other":   {to("absent", a), []string{a}, "NamespaceUnavailable the namespace absent does not exist"},
		"true is all":                       {annotations: to("true"), want: everywhere},
		"false is none":                     {annotations: to("false")},
		"empty is none":                     {annotations: to()},
		"all ignores the list":              {annotations: all + `"true", ` + to(a), want: everywhere},
		"all alone":                         {annotations: all + `"true"`, want: everywhere},
		"not all, alone":                    {annotations: all + `"false"`},
		"not all uses the list":             {annotations: all + `"false", ` + to(a), want: []string{a}},
		"not all makes true a name":         {annotations: all + `"false", ` + to("true"), want: []string{"true"}},
		"an empty all falls back":           {annotations: all + `"", ` + to(a), want: []string{a}},
		"another spelling is never all":     {all + `"True", ` + to(a), []string{a}, `InvalidAnnotation .*replicate-all must be "true" or "false"`},
		"a space is no comma":               {to(a+" "+b, b), []string{b}, "InvalidAnnotation entry 1 of"},
		"a selector":                        {annotations: selector + team, want: []string{b}},
		"a selector adds to the list":       {annotations: selector + team + ", " + to(a), want: []string{a, b}},
		"a selector narrows all":            {annotations: selector + team + ", " + all + `"true"`, want: []string{b}},
		"false turns a selector off":        {annotations: selector + team + ", " + to("false")},
		"so does another spelling of it":    {annotations: selector + team + ", " + to("False")},
		"a selector with a trailing comma":  {annotations: selector + `"` + team + `,\n"`, want: []string{b}},
		"a comma alone is no selector":      {annotations: selector + `",", ` + all + `"true"`, warning: "InvalidAnnotation .*must be a label selector"},
		"not all in another spelling":       {annotations: all + `"False", ` + to("true"), want: []string{"true"}},
		"a broken selector selects nothing": {annotations: selector + `"team in", ` + all + `"true"`, warning: "InvalidAnnotation .*must be a label selector"},
	}
	groups := map[string]*world{}
	for reason, c := range cases {
		groups[reason] = w.sibling()
		groups[reason].put(w.home, "1", c.annotations)
	}
	for reason, c := range cases {
		groups[reason].await("1", c.want...)
		if c.warning != "" {
			w.AwaitEvent(groups[reason].in(w.home), "Warning "+c.warning)
		}
	}
	w.reconcileCopy()
	for reason, c := range cases {
		group := groups[reason]
		for _, name := range everywhere {
			assert.Equal(t, slices.Contains(c.want, name), w.Get(group.in(name)) != nil, "%s: %s", reason, name)
		}
		assert.NotContains(t, w.Get(group.in(w.home)).GetAnnotations(), "inlay.dev/replica-of", reason)
		// Or each later test's namespaces would get a copy.
		w.Delete(group.in(w.home))
	}
}

func TestALaterNamespaceGetsItsCopy(t *testing.T) {
	w := parallelWorld(t, "ConfigMap")
	listed, labelled := w.name+"-listed", w.name+"-labelled"
	w.put(w.home, "1", to(listed, w.a), fmt.Sprintf(`inlay.dev/replicate-selector: "team in (%s)"`, w.name))
	w.await("1", w.a)

	w.Create(namespace(listed), "")
	w.Create(namespace(labelled), "metadata: {labels: {team: "+w.name+"}}")
	w.Patch(namespace(w.b), "metadata: {labels: {team: "+w.name+"}}")
	w.await("1", listed, labelled, w.b)
	w.awaitCopies("current", 4)
}

func TestANamespaceCanRefuseCopies(t *testing.T) {
	w := parallelWorld(t, "Secret")
	const refusal = `{inlay.dev/accept-replicas: "false"}`
	w.Patch(namespace(w.b), "metadata: {labels: "+refusal+"}")
	annotatedOne := w.name + "-refusing"
	w.Create(namespace(annotatedOne), "metadata: {annotations: "+refusal+"}")
	w.reconcileCopy()

	w.put(w.home, "1", to(w.a, w.b, annotatedOne))
	w.await("1", w.a)
	w.AwaitEvent(w.in(w.home), "Warning NamespaceUnavailable .*"+w.b+" refuses copies")
	w.reconcileCopy()
	w.holds(t, "", w.b, annotatedOne)

	w.Patch(namespace(annotatedOne), "metadata: {annotations: null}")
	w.await("1", annotatedOne)
}

func TestATerminatingNamespaceIsLeftAlone(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.put(w.home, "1", to(w.a, w.b))
	w.awaitCopies("current", 2)

	w.Delete(namespace(w.b))
	w.awaitCopies("current", 1)
	w.reconcileCopy()
	before := w.Requests("/namespaces/" + w.b + "/")
	w.Delete(w.in(w.b))
	w.Patch(w.in(w.home), w.data("2"))
	w.await("2", w.a)
	w.reconcileCopy()
	assert.Equal(t, before, w.Requests("/namespaces/"+w.b+"/"))
	assert.Empty(t, w.Events(w.in(w.home)))
}

func TestOnlyTheAllowedNamespacesAreSources(t *testing.T) {
	w := soleWorld(t, "Secret")
	tenant, contested := w.sibling(), w.sibling()
	tenant.put(w.b, "theirs", to(w.a))
	contested.put(w.b, "theirs", to(w.a))
	contested.put(w.home, "ours", to(w.a))
	w.options.SourceNamespaces = []string{w.home}
	w.start()

	contested.await("ours", w.a)
	w.AwaitEvent(tenant.in(w.b), "Warning NotASource .*--replication-source-namespaces")
	w.reconcileCopy()
	tenant.holds(t, "", w.a)
	assert.Empty(t, w.Requests("/namespaces/"+w.b+"/secrets"), "they are not even read")
}

func TestNoCopyTakesANameOfInlaysOwn(t *testing.T) {
	w := soleWorld(t, "Secret")
	ordinary := w.sibling()
	w.name, w.options.Home = fingerprint.SecretName, w.b
	w.put(w.home, "1", to(w.a, w.b))
	ordinary.put(w.home, "1", to(w.b))
	w.start()
	w.await("1", w.a)
	ordinary.await("1", w.b)
	w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*"+w.b+" is reserved")
	w.holds(t, "", w.b)
}

func TestTokensAreCopiedOnlyWithTheFlag(t *testing.T) {
	w := soleWorld(t, "Secret")
	tokens := map[string]*world{"kubernetes.io/service-account-token": w.sibling(), "bootstrap.kubernetes.io/token": w.sibling()}
	for secretType, token := range tokens {
		w.Create(token.in(w.home), strings.Join([]string{"type: " + secretType, w.data("1"), annotated(to(w.a), "kubernetes.io/service-account.name: default")}, ", "))
	}
	w.start()
	for _, token := range tokens {
		w.AwaitEvent(token.in(w.home), "Warning TokenNotReplicated .*--replicate-token-secrets")
		token.awaitCopies("blocked", 1)
		token.holds(t, "", w.a)
	}

	w.Stop(t)
	w.options.TokenSecrets = true
	w.start()
	for secretType, token := range tokens {
		token.await("1", w.a)
		assert.Equal(t, secretType, w.Get(token.in(w.a)).Object["type"])
	}
}

func TestAGeneratorsOutputIsNeverCopied(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.Create(w.in(w.home), "type: inlay.dev/generator-output, "+w.data("1")+", "+annotated(to(w.a)))
	w.awaitCopies("blocked", 1)
	w.holds(t, "", w.a)
	w.AwaitEvent(w.in(w.home), "Warning NotASource .*type is Inlay's own")
}
