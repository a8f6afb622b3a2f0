package targets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

const merging = toApp + "creationPolicy: Merge\n"

func TestRenderSelectors(t *testing.T) {
	const (
		second = "spec.target.template.templateFrom[1].literal: "
		typed  = "properties: {spec: {properties: {a: {items: {properties: {name: {type: string}, port: {type: integer}, either: {type: int-or-string}}}}}}}"
	)
	runRenderCases(t, map[string]renderCase{
		"items are added once, in the order of their first use": {
			target: toApp + literals("spec.a[name=z].v", "1", "spec.a[name=b]", "v: 2", "spec.a[name=z].c[k=1,e=true].v", "3"),
			want:   "spec: {a: [{name: z, v: 1, c: [{k: 1, e: true, v: 3}]}, {name: b, v: 2}]}",
		},
		"an item that a template wrote is found": {target: toApp + literals("spec", "a: [{id: 1}, {id: 2}]", "spec.a[id=2].v", "x"), want: "spec: {a: [{id: 1}, {id: 2, v: x}]}"},
		"the schema gives the types":             {target: toApp + literals(`spec.a[name=1,port="2",either=3].v`, "x"), schema: typed, want: `spec: {a: [{name: "1", port: 2, either: 3, v: x}]}`},
		"a whole item keeps the selector's fields": {
			target:    toApp + "template: {templateFrom: [{target: 'spec.a[name=b]', configMap: {name: templates, items: [{key: item}]}}]}",
			templates: map[string]string{"item": "v: 1"}, want: "spec: {a: [{name: b, v: 1}]}",
		},
		"a value that the type rules out": {
			target: toApp + literals("spec.a[port=http].v", "x"), schema: typed, err: firstLiteral + "spec.a[port=http] can match no item, since the schema gives port the type integer",
		},
		"the compared field cannot change": {
			target: toApp + literals("spec.a[name=b]", "name: {{ .pin }}"),
			err:    firstLiteral + "the output would change a field that the selector compares, so that spec.a[name=b] matches no item",
		},
		"two items of a template match": {
			target: toApp + literals("spec", "a: [{id: 1}, {id: 1}]", "spec.a[id=1].v", "x"), err: second + "spec.a[id=1] is ambiguous: it matches 2 items",
		},
		"a later item matches too": {
			target: toApp + literals("spec.a[id=1].v", "x", "spec.a[id=1,k=2].v", "x"), err: firstLiteral + "spec.a[id=1] is ambiguous: it matches 2 items in the templates' output",
		},
		"an index and a selector in a list of others": {
			target: merging + literals("spec.a[id=1].v", "x", "spec.a[0].w", "x"),
			err:    second + "the items of spec.a are named both by index and by selector; under a merge policy, use selectors for all",
		},
	})
}

// syncer takes one object through syncs, as the controller would. The Record goes through its stored form.
type syncer struct {
	*testing.T
	key    fingerprint.Key
	live   *unstructured.Unstructured
	stored string
	last   PlanInput
}

func newSyncer(t *testing.T, spec string) *syncer {
	s := &syncer{T: t, key: fingerprint.Random()}
	if spec != "" {
		s.live = &unstructured.Unstructured{Object: decodeYAML[map[string]any](t, "{apiVersion: example.com/v1, kind: App, metadata: {name: app, namespace: team}}")}
		s.apply(spec)
	}
	return s
}

func (s *syncer) apply(spec string) { s.live.Object["spec"] = decodeYAML[map[string]any](s, spec) }

func (s *syncer) spec() string { return string(canonical(s.live.Object["spec"])) }

func (s *syncer) input() PlanInput {
	s.last.Live, s.last.Key, s.last.Record = s.live, s.key, ParseRecord(s.key, s.stored)
	return s.last
}

func (s *syncer) intact() bool { return s.input().Intact(v1.Delimiters{}) }

func (s *syncer) plan(target, token string) (Change, error) {
	in := renderCase{target: target, values: map[string]string{"token": token}}.input(s)
	desired, err := Render(in)
	require.NoError(s, err)
	s.last = PlanInput{ExternalSecret: in.ExternalSecret, Desired: desired, Risks: Risks{SpecChanged: true}}
	return Plan(s.input())
}

func (s *syncer) commit(change Change, err error) Change {
	s.Helper()
	require.NoError(s, err)
	require.NotEqual(s, Hold, change.Action, change.Held.Message)
	s.live = change.Preview(s.live)
	s.stored = change.Record(s.live).String()
	require.True(s, s.intact())
	return change
}

func (s *syncer) sync(target, token string) Change {
	s.Helper()
	return s.commit(s.plan(target, token))
}

func TestASelectedItemIsFollowedWhereverItMoves(t *testing.T) {
	// In the lists, TOKEN stands where the token goes.
	for reason, c := range map[string]struct {
		writes       []string
		first, moved string
	}{
		"by name":             {[]string{"spec.a[name=b].t"}, "[{name: b, TOKEN}]", "[{name: c, t: theirs}, {name: b, TOKEN}]"},
		"with no name":        {[]string{"spec.a[host=b].t"}, "[{host: b, note: x, TOKEN}]", "[{host: c}, {host: b, note: z, TOKEN}]"},
		"whose name changes":  {[]string{"spec.a[host=b].t"}, "[{host: b, name: x, TOKEN}]", "[{host: c, name: x}, {host: b, name: z, TOKEN}]"},
		"that shares a name":  {[]string{"spec.a[name=b,tls=true].t"}, "[{name: b, tls: true, TOKEN}, {name: b, tls: false}]", "[{name: b, tls: false}, {name: b, tls: true, TOKEN}]"},
		"inside another":      {[]string{"spec.a[id=1].c[id=2].t"}, "[{id: 1, c: [{id: 2, TOKEN}]}]", "[{id: 2, c: [{id: 2}]}, {id: 1, c: [{id: 1}, {id: 2, TOKEN}]}]"},
		"and that other too":  {[]string{"spec.a[id=1].c[id=2].t", "spec.a[id=1].t"}, "[{id: 1, c: [{id: 2, TOKEN}], TOKEN}]", "[x, {id: 1, c: [{id: 1}, {id: 2, TOKEN}], TOKEN}]"},
		"two that swap":       {[]string{"spec.a[id=1].t", "spec.a[id=2].t"}, "[{id: 1, TOKEN}, {id: 2, TOKEN}]", "[{id: 2, TOKEN}, {id: 1, TOKEN}]"},
		"under two selectors": {[]string{"spec.a[id=1].t", "spec.a[k=x].m.t"}, "[{id: 1, k: x, m: {o: 1, TOKEN}, TOKEN}]", "[{}, {id: 1, k: x, m: {o: 1, TOKEN}, TOKEN}]"},
	} {
		t.Run(reason, func(t *testing.T) {
			with := func(list, token string) string { return "{a: " + strings.ReplaceAll(list, "TOKEN", "t: "+token) + "}" }
			without := func(list string) string { return "{a: " + strings.ReplaceAll(list, ", TOKEN", "") + "}" }
			var pairs []string
			for _, path := range c.writes {
				pairs = append(pairs, path, "{{ .token }}")
			}
			target, s := merging+literals(pairs...), newSyncer(t, without(c.first))
			s.sync(target, "one")
			assert.YAMLEq(t, with(c.first, "one"), s.spec())

			s.apply(with(c.moved, "one"))
			assert.True(t, s.intact(), "a move is no drift")
			assert.Equal(t, Leave, s.sync(target, "one").Action)
			s.apply(without(c.moved))
			assert.False(t, s.intact())
			s.sync(target, "two")
			assert.YAMLEq(t, with(c.moved, "two"), s.spec())

			repair := s.input()
			repair.Desired = Repair(repair.ExternalSecret, v1.Delimiters{})
			assert.Equal(t, Leave, s.commit(Plan(repair)).Action)
			s.apply(with(c.first, "two"))
			assert.Len(t, s.sync(merging+literals("Labels", "a: b"), "two").Removed, len(c.writes))
			assert.YAMLEq(t, without(c.first), s.spec())
		})
	}
}

func TestASelectorNeedsExactlyOneItemOfOthers(t *testing.T) {
	for path, want := range map[string]string{
		"spec.a[id=3].t":         "spec.a[id=3] matches no item",
		"spec.z[id=1].t":         "spec.z[id=1] matches no item",
		"spec.a[id=1].c[id=1].t": "spec.a[id=1].c[id=1] matches no item",
		"spec.a[0].c[id=1].t":    "spec.a[0].c[id=1] matches no item",
		"spec.a[id=3].c[0].t":    "spec.a[id=3] matches no item",
		"spec.a[k=x].t":          "spec.a[k=x] is ambiguous: it matches 2 items",
	} {
		s := newSyncer(t, "{a: [{id: 1, k: x}, {id: 2, k: x}]}")
		_, err := s.plan(merging+literals(path, "{{ .token }}"), "one")
		require.EqualError(t, err, firstLiteral+want+" in "+s.last.ExternalSecret.TargetReference().String())
	}

	s := newSyncer(t, "{a: [{id: 1}]}")
	s.sync(merging+literals("spec.a[id=1].t", "{{ .token }}"), "one")
	s.apply("{a: [{id: 1, t: one}, {id: 1}]}")
	assert.False(t, s.intact(), "a second match is drift")
}

func TestSelectorsBesideItemsOfOurOwn(t *testing.T) {
	s := newSyncer(t, "{a: [{name: theirs, list: [x]}]}")
	s.sync(merging+literals("spec", "a: [{name: ours}]", "spec.a[name=ours].t", "{{ .token }}", "spec.a[name=theirs].list", "[{{ .token }}]"), "one")
	assert.YAMLEq(t, "{a: [{name: theirs, list: [x, one]}, {name: ours, t: one}]}", s.spec())
	s.sync(merging+literals("spec.a[name=theirs].t", "{{ .token }}"), "one")
	assert.YAMLEq(t, "{a: [{name: theirs, list: [x], t: one}]}", s.spec())
}

func TestCreateOrMergeMakesTheItemsOfANewObjectAndKeepsThem(t *testing.T) {
	const policy = toApp + "creationPolicy: CreateOrMerge\n"
	s, target := newSyncer(t, ""), policy+literals("spec.a[id=1].t", "{{ .token }}", "spec.a[id=1].c[0].t", "{{ .token }}")
	assert.Equal(t, Create, s.sync(target, "one").Action)
	assert.YAMLEq(t, "{a: [{id: 1, t: one, c: [{t: one}]}]}", s.spec())
	assert.Equal(t, Leave, s.sync(target, "one").Action)
	s.sync(policy+literals("Labels", "a: b"), "one")
	assert.YAMLEq(t, "{a: [{id: 1, c: [{t: one}]}]}", s.spec())
}

func TestAPlaceByIndexIsHeldForAnotherItem(t *testing.T) {
	const whole = "template: {templateFrom: [{target: 'spec.a[0]', literal: '{{ .token }}'}]}"
	for reason, c := range map[string]struct{ template, first, then, held string }{
		"the name changes":          {literals("spec.a[0].t", "{{ .token }}"), "[{name: b}]", "[{name: c}, {name: b}]", "spec.a[0]"},
		"a name appears":            {literals("spec.a[0].t", "{{ .token }}"), "[{}]", "[{name: c}, {}]", "spec.a[0]"},
		"the item goes":             {literals("spec.a[1].t", "{{ .token }}"), "[{name: b}, {name: c}]", "[{name: c}]", "spec.a[1]"},
		"the place is the name":     {literals("spec.a[0].name", "{{ .token }}"), "[{host: b}]", "[{host: c, name: c}, {host: b}]", "spec.a[0]"},
		"inside a selected item":    {literals("spec.a[id=1].c[0].t", "{{ .token }}"), "[{id: 1, c: [{name: b}]}]", "[{id: 1, c: [{name: c}, {name: b}]}]", "spec.a[id=1].c[0]"},
		"around a selected item":    {literals("spec.a[0].c[id=1].t", "{{ .token }}"), "[{name: b, c: [{id: 1}]}]", "[{name: c, c: [{id: 1}]}]", "spec.a[0]"},
		"but not if that one moves": {literals("spec.a[id=1].c[0].t", "{{ .token }}"), "[{id: 1, c: [{name: b}]}]", "[{id: 2, c: [{name: c}]}, {id: 1, c: [{name: b}]}]", ""},
		"nor for a plain value":     {whole, "[x]", "[z]", ""},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSyncer(t, "{a: "+c.first+"}")
			s.sync(merging+c.template, "one")
			s.apply("{a: " + c.then + "}")
			assert.False(t, s.intact())
			change, err := s.plan(merging+c.template, "one")
			require.NoError(t, err)
			held, _, _ := strings.Cut(change.Held.Message, " of ")
			assert.Equal(t, c.held, held)
		})
	}
}

func TestAPlaceByIndexIsHeldBeforeTheFirstSyncAfterATakeover(t *testing.T) {
	s, target := newSyncer(t, "{a: [{name: b}]}"), merging+literals("spec.a[0].t", "{{ .token }}")
	s.sync(target, "one")
	s.stored = s.input().Recall(s.key, "", v1.CreationMerge).String()
	s.apply("{a: [{name: c}, {name: b}]}")
	change, err := s.plan(target, "one")
	require.NoError(t, err)
	assert.Equal(t, Hold, change.Action)
}

func TestAPathThatMovesOntoAnotherItemsValueIsHeld(t *testing.T) {
	const team, ops = "spec.a[name=team].t", "spec.a[name=ops].t"
	for reason, c := range map[string]struct {
		before, after []string
		held          string
	}{
		"another selector":            {[]string{team}, []string{ops}, ops},
		"another index":               {[]string{"spec.a[0].t"}, []string{"spec.a[1].t"}, "spec.a[1].t"},
		"an index for a selector":     {[]string{team}, []string{"spec.a[1].t"}, "spec.a[1].t"},
		"one of two paths":            {[]string{team, "spec.a[name=team].u"}, []string{ops, "spec.a[name=team].u"}, ops},
		"but not onto an unset field": {[]string{team}, []string{"spec.a[name=ops].u"}, ""},
		"nor an empty one":            {[]string{team}, []string{"spec.a[name=ops].e"}, ""},
		"nor a path that is added":    {[]string{team}, []string{team, ops}, ""},
		"nor the same item":           {[]string{team}, []string{"spec.a[id=1].t"}, ""},
		"which had an index":          {[]string{"spec.a[0].t"}, []string{team}, ""},
		"or gets one":                 {[]string{team}, []string{"spec.a[0].t"}, ""},
	} {
		t.Run(reason, func(t *testing.T) {
			target := func(paths []string) string {
				var pairs []string
				for _, path := range paths {
					pairs = append(pairs, path, "{{ .token }}")
				}
				return merging + literals(pairs...)
			}
			s := newSyncer(t, "{a: [{name: team, id: 1, t: placeholder}, {name: ops, t: theirs, e: ''}]}")
			s.sync(target(c.before), "one")
			change, err := s.plan(target(c.after), "two")
			if c.held != "" {
				require.NoError(t, err)
				require.Contains(t, change.Held.Message, "would overwrite "+c.held+", which someone else set")
				s.last.Risks.Confirmed = change.Held.ID
				change, err = Plan(s.input())
			}
			assert.Subset(t, []string{team}, s.commit(change, err).Removed)
			assert.Contains(t, s.spec(), "two")
		})
	}
}
