package externalsecret_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// These files hold, one to a line, the objects that External Secrets Operator 2.9.0 and the first release of Inlay left in a cluster,
// less the ExternalSecrets' field managers. They cannot be edited: hashes cover them.
// An ExternalSecret is named for its target's kind, its policy and its case. Each extracts {a: one, b: two}, and most templates have a key "dropped".
const (
	leftByESO     = "testdata/stored/eso-2.9.0.jsonl"
	leftByFormat1 = "testdata/stored/format1.jsonl"
	// Fingerprints cover the namespace, so those objects cannot move to another.
	format1Namespace = "upgrade"
)

// stored is a world that starts from such a file, with its controller stopped.
type stored struct {
	*world
	planted []*v1.ExternalSecret
}

// plant takes the objects whose names match. The refresh of an ExternalSecret is due if its name ends in -due.
func plant(t *testing.T, file, names string, configure ...func(*world)) stored {
	t.Helper()
	s := stored{world: newWorld(t, configure...)}
	s.stop()
	s.store.set("app", `{"a": "one", "b": "two"}`)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for line := range bytes.Lines(text) {
		object := &unstructured.Unstructured{}
		require.NoError(t, object.UnmarshalJSON(line))
		if object.GetKind() != "Password" && !regexp.MustCompile(names).MatchString(object.GetName()) {
			continue
		}
		object.SetNamespace(s.namespace)
		if labels := object.GetLabels(); labels[v1.LabelCreatedBy] != "" {
			labels[v1.LabelCreatedBy] = sha(s.namespace + "/" + object.GetName())
			object.SetLabels(labels)
		}
		if object.GetKind() == externalSecrets.kind {
			synced := time.Now()
			if strings.HasSuffix(object.GetName(), "-due") {
				synced = synced.Add(-2 * time.Hour)
			}
			require.NoError(t, unstructured.SetNestedField(object.Object, synced.UTC().Format(time.RFC3339), "status", "refreshTime"))
			es := &v1.ExternalSecret{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, es))
			s.planted = append(s.planted, es)
		}
		require.NoError(t, cluster.Plant(t.Context(), object))
	}
	require.NotEmpty(t, s.planted)
	return s
}

// objects gives the targets and the kept Secrets, by kind and name.
func (s stored) objects() map[string]*unstructured.Unstructured {
	s.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for _, kind := range []targetKind{secret, configMap, widget} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": kind.apiVersion, "kind": kind.kind + "List"}}
		require.NoError(s, cluster.Client.List(s.Context(), list, client.InNamespace(s.namespace)))
		for _, item := range list.Items {
			if !strings.HasPrefix(item.GetName(), "canary-") {
				objects[kind.kind+"/"+item.GetName()] = &item
			}
		}
	}
	return objects
}

func keyOf(es *v1.ExternalSecret) string {
	return es.TargetReference().Kind + "/" + es.TargetReference().Name
}

func kindOf(es *v1.ExternalSecret) targetKind {
	return map[string]targetKind{secret.kind: secret, configMap.kind: configMap, widget.kind: widget}[es.TargetReference().Kind]
}

// awaitTakeover waits until every ExternalSecret is Ready as it is now, and those that were due have been refreshed.
func (s stored) awaitTakeover() {
	s.Helper()
	for _, planted := range s.planted {
		s.await(planted.Name, func(t *assert.CollectT, es *v1.ExternalSecret) {
			assert.Equal(t, metav1.ConditionTrue, es.Status.Conditions.Ready().Status, "%s: %s", es.Name, es.Status.Conditions.Ready().Message)
			assert.WithinDuration(t, time.Now(), es.Status.RefreshTime.Time, time.Hour, es.Name)
		})
	}
	// A status that needs no write does not show that this process has looked at the target.
	s.eventually(func(t *assert.CollectT) {
		listed := &v1.ExternalSecretList{}
		require.NoError(t, cluster.Client.List(s.Context(), listed, client.InNamespace(s.namespace)))
		assert.Equal(t, len(listed.Items), s.gauge("externalsecret_reconcile_duration"))
	})
	for _, kind := range []targetKind{secret, configMap, widget} {
		s.settle(kind)
	}
}

func (s stored) assertUnwritten(before map[string]*unstructured.Unstructured) {
	s.Helper()
	const write = `^(PUT|PATCH|DELETE) \S+/(secrets|configmaps|widgets)/`
	assert.Equal(s, s.count(write+"canary-"), s.count(write), "only the canaries are written")
	after := s.objects()
	assert.ElementsMatch(s, slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	for key, object := range before {
		assert.Equal(s, object, after[key], key)
	}
}

// assertRepairsKeepValues overwrites a key in each target that has a generated value.
func (s stored) assertRepairsKeepValues(before map[string]*unstructured.Unstructured) {
	s.Helper()
	repaired := slices.DeleteFunc(slices.Clone(s.planted), func(es *v1.ExternalSecret) bool {
		return len(es.Spec.DataFrom) == 1 || es.Spec.Target.Creation() == v1.CreationOrphan || es.Spec.Target.KeepsContent()
	})
	require.NotEmpty(s, repaired)
	for _, es := range repaired {
		s.put(kindOf(es), es.Name, keys{"a": "overwritten"})
	}
	for _, es := range repaired {
		s.eventually(func(t *assert.CollectT) {
			assert.Equal(t, contentOf(before[keyOf(es)]), contentOf(s.get(kindOf(es), es.Name)), es.Name)
		})
	}
}

func contentOf(target *unstructured.Unstructured) map[string]any {
	return map[string]any{"data": target.Object["data"], "spec": target.Object["spec"]}
}

// dropKeys takes every line and key called "dropped" out of the templates, and gives the ExternalSecrets that this edits.
func (s stored) dropKeys() (edited []*v1.ExternalSecret) {
	s.Helper()
	for _, es := range s.planted {
		template := es.Spec.Target.Template.DeepCopy()
		if template == nil || es.Spec.RefreshPolicy == v1.RefreshCreatedOnce || es.Spec.Target.KeepsContent() {
			continue
		}
		change := map[string]any{"data": map[string]any{"dropped": nil}}
		for _, entry := range template.TemplateFrom {
			*entry.Literal = regexp.MustCompile(`(?m)^.*dropped.*\n`).ReplaceAllString(*entry.Literal, "")
			change = map[string]any{"templateFrom": template.TemplateFrom}
		}
		text, err := json.Marshal(change)
		require.NoError(s, err)
		s.patch(secretsAPI, externalSecrets.kind, es.Name, fmt.Sprintf("{spec: {target: {template: %s}}}", text))
		edited = append(edited, es)
	}
	return edited
}

// without copies a value, less the fields of these names and the list items that hold one as a value.
func without(value any, names ...string) any {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, field := range value {
			if !slices.Contains(names, name) {
				fields[name] = without(field, names...)
			}
		}
		return fields
	case []any:
		return slices.DeleteFunc(slices.Clone(value), func(item any) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(fmt.Sprint(item), ":"+name) })
		})
	}
	return value
}

func (s stored) assertKeysDropped(edited []*v1.ExternalSecret, before map[string]*unstructured.Unstructured) {
	s.Helper()
	for _, es := range edited {
		s.awaitSync(es.Name)
	}
	after := s.objects()
	for _, es := range edited {
		if before[keyOf(es)] == nil {
			assert.Nil(s, after[keyOf(es)], es.Name)
			continue
		}
		// An edit of the template salts anew, and runs a generator whose output is not kept.
		renewed := []string{"hash"}
		if source := es.Spec.DataFrom[len(es.Spec.DataFrom)-1].SourceRef; source != nil && !source.GeneratorRef.Keep {
			renewed = append(renewed, "password")
		}
		want := without(contentOf(before[keyOf(es)]), append(renewed, "dropped")...)
		assert.Equal(s, want, without(contentOf(after[keyOf(es)]), renewed...), es.Name)
		assert.Equal(s, before[keyOf(es)].GetLabels(), after[keyOf(es)].GetLabels(), es.Name)
		assert.Equal(s, before[keyOf(es)].GetUID(), after[keyOf(es)].GetUID(), es.Name)
	}
	for key, object := range before {
		if object.Object["type"] == "inlay.dev/generator-output" {
			assert.Equal(s, object, after[key], key)
		}
	}
}

func testStored(t *testing.T, file string, configure ...func(*world)) {
	t.Run("nothing is written until something changes", func(t *testing.T) {
		s := plant(t, file, "", configure...)
		before := s.objects()
		s.start()
		s.awaitTakeover()
		s.restart()
		s.awaitTakeover()
		s.assertUnwritten(before)
		due := slices.DeleteFunc(slices.Clone(s.planted), func(es *v1.ExternalSecret) bool { return !strings.HasSuffix(es.Name, "-due") })
		assert.Equal(t, len(due), s.store.readsOf("app"), "only a refresh that is due reads the store")

		s.assertRepairsKeepValues(before)
		s.assertKeysDropped(s.dropKeys(), before)
	})
	t.Run("the templates are edited while no controller runs", func(t *testing.T) {
		s := plant(t, file, "template|onchange|keep|fingerprint", configure...)
		before, edited := s.objects(), s.dropKeys()
		s.start()
		s.assertKeysDropped(edited, before)
	})
}

func TestTakeoverOfWhatESOStored(t *testing.T) {
	t.Parallel()
	testStored(t, leftByESO)
}

func TestUpgradeFromTheFirstStoredFormat(t *testing.T) {
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: format1Namespace}}
	require.NoError(t, client.IgnoreAlreadyExists(cluster.Client.Create(t.Context(), namespace)))
	testStored(t, leftByFormat1, func(w *world) {
		w.namespace, w.scope = format1Namespace, format1Namespace
		// The fingerprints cover the defaults of the flags.
		w.options.Delimiters = v1.Delimiters{Left: "{{", Right: "}}"}
	})
}

func TestAMergeThatBecomesOwnerDuringTheTakeoverIsAnAdoption(t *testing.T) {
	t.Parallel()
	s := plant(t, leftByESO, `^\w+-merge-(template|onchange)$`)
	for _, es := range s.planted {
		policy := map[bool]string{true: "Owner", false: "Orphan"}[strings.HasSuffix(es.Name, "template")]
		s.patch(secretsAPI, externalSecrets.kind, es.Name, "{spec: {target: {creationPolicy: "+policy+"}}}")
	}
	before := s.objects()
	s.start()
	for _, es := range s.planted {
		s.awaitFailure(es.Name, "others wrote", "data.theirs")
	}
	s.assertUnwritten(before)
}
