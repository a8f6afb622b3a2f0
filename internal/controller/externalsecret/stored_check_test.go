package externalsecret_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/check"
)

// check gives the findings on each of the world's ExternalSecrets, as lines of severity, topic and message.
func (w *world) check(fetch bool) map[string]string {
	w.Helper()
	input, err := check.FromCluster(w.Context(), cluster.Config)
	require.NoError(w, err)
	report, err := check.Run(w.Context(), input, check.Options{
		Providers: w.store.providers(), Class: w.options.Class, Fetch: fetch, Guard: w.options.Guard, Generators: w.options.Generators,
	})
	require.NoError(w, err)
	findings := map[string]string{}
	for _, finding := range report.Findings {
		if finding.Namespace == w.namespace {
			findings[finding.Name] += string(finding.Severity) + " " + string(finding.Topic) + ": " + finding.Message + "\n"
		}
	}
	return findings
}

// It is not parallel, since a check covers the whole cluster.
func TestCheckForetellsTheTakeover(t *testing.T) {
	const (
		atOnce   = `^warning change: \S+ \S+ does not match its marks, so it would be synced at once\n$`
		restored = `^warning change: \S+ \S+ (spec\.)?data\.a would change\n$`
		created  = `^warning change: \S+ \S+ would be created\n$`
		held     = `^warning hold: would be held: a generated value cannot be recovered.*\n$`
		taken    = `blocker target: would be refused: .* is controlled by ExternalSecret other;`
		foreign  = `(?m)^blocker target: would be refused: .* others wrote .*data\.theirs`
	)
	overwrite := func(s stored, kind targetKind, name string) { s.put(kind, name, keys{"a": "overwritten"}) }
	cases := []struct {
		name   string
		change func(s stored, kind targetKind, name string)
		// unread and fetched match the findings without and with --fetch, and outcome the controller's condition.
		unread, fetched, outcome string
		written                  bool
	}{
		{name: "owner-createdonce", change: overwrite, unread: atOnce, fetched: restored, written: true},
		{name: "merge-onchange", change: overwrite, unread: atOnce, fetched: restored, written: true},
		{name: "orphan-createdonce", change: overwrite},
		{name: "owner-onchange"},
		{name: "merge-createdonce"},
		{name: "merge-template-due"},
		{name: "merge-salted"},
		{name: "owner-periodic", fetched: `^warning change: \S+ \S+ (spec\.)?data\.password would be made anew at the next refresh.*\n$`},
		{name: "owner-salted", change: overwrite, unread: atOnce, fetched: held, outcome: "cannot be recovered"},
		{name: "owner-template", unread: created, fetched: created, written: true, change: func(s stored, kind targetKind, name string) {
			s.delete(kind.apiVersion, kind.kind, name)
		}},
		{name: "owner-template-due", unread: taken, fetched: taken, outcome: "is controlled by", change: func(s stored, kind targetKind, name string) {
			s.patch(kind.apiVersion, kind.kind, name, "{metadata: {ownerReferences: [{apiVersion: "+secretsAPI+", kind: ExternalSecret, name: other, uid: other, controller: true}]}}")
		}},
		{name: "merge-template", unread: foreign, fetched: foreign, outcome: "others wrote", change: func(s stored, _ targetKind, name string) {
			s.patch(secretsAPI, externalSecrets.kind, name, "{spec: {target: {creationPolicy: Owner}}}")
		}},
	}
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	s := plant(t, leftByESO, `^\w+-(`+strings.Join(names, "|")+`)$`)
	require.Len(t, s.planted, 3*len(cases))
	forEach := func(visit func(index int, kind targetKind, name string)) {
		for _, kind := range []targetKind{secret, configMap, widget} {
			for index, c := range cases {
				visit(index, kind, strings.ToLower(kind.kind)+"-"+c.name)
			}
		}
	}
	forEach(func(index int, kind targetKind, name string) {
		if change := cases[index].change; change != nil {
			change(s, kind, name)
		}
	})

	before, unread := s.objects(), s.check(false)
	assert.Zero(t, s.store.readsOf("app"))
	fetched := s.check(true)
	s.start()
	forEach(func(index int, kind targetKind, name string) {
		c := cases[index]
		if kind.kind == widget.kind && c.unread == foreign {
			// Values could give a custom resource any field.
			c.unread = ""
		}
		assert.Regexp(t, orNothing(c.unread), unread[name], name)
		assert.Regexp(t, orNothing(c.fetched), fetched[name], name)
		if c.outcome != "" {
			s.awaitFailure(name, c.outcome)
		} else {
			s.awaitReady(name)
		}
	})
	s.settle(widget)
	after := s.objects()
	forEach(func(index int, kind targetKind, name string) {
		key := kind.kind + "/" + name
		assert.Equal(t, cases[index].written, !assert.ObjectsAreEqual(before[key], after[key]), name)
		if before[key] != nil {
			assert.Equal(t, kind.keysOf(before[key])["password"], kind.keysOf(after[key])["password"], name)
		}
	})
}

func orNothing(pattern string) string {
	if pattern == "" {
		return "^$"
	}
	return pattern
}

func TestCheckForetellsThatKeepSavesAPassword(t *testing.T) {
	s := plant(t, leftByESO, `^\w+-owner-periodic$`)
	require.Len(t, s.planted, 3)
	for _, es := range s.planted {
		s.patch(secretsAPI, externalSecrets.kind, es.Name, "{spec: {dataFrom: [{extract: {key: app}}, "+from("Password", "db", true)+"]}}")
	}
	before := s.objects()
	assert.Empty(t, s.check(true))
	s.start()
	for _, es := range s.planted {
		s.awaitSync(es.Name)
		assert.Equal(t, before[keyOf(es)], s.get(kindOf(es), es.Name))
	}
}

func TestCheckForetellsAHoldOnLostKeys(t *testing.T) {
	s := plant(t, leftByESO, `^\w+-owner-plain-due$`)
	s.store.set("app", `{"c": "three"}`)
	before, fetched := s.objects(), s.check(true)
	s.start()
	require.Len(t, s.planted, 3)
	for _, es := range s.planted {
		assert.Regexp(t, `^warning hold: would be held: .* would lose \S*data\.a, \S*data\.b, which is most`, fetched[es.Name], es.Name)
		s.awaitHold(es.Name, "which is most")
	}
	s.assertUnwritten(before)
}
