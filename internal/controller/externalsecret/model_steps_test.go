package externalsecret_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// next gives a number that has not been used.
func (m *model) next() int {
	m.serial++
	return m.serial
}

func (m *model) present() declaration { return m.declared[len(m.declared)-1] }

func (m *model) begin(kind targetKind) {
	m.generates = !m.oneIn(5)
	m.generator("Password", "db", "{}")
	m.store.set("app", `{"host": "first"}`)
	m.store.set("canary", `{"host": "first"}`)
	// It has the ExternalSecret's sources, and so its place in the queue.
	sources := "{extract: {key: canary}}"
	if m.generates {
		sources += ", " + from("Password", "db", false)
	}
	m.declare("canary", secret, "name: canary, creationPolicy: None", "dataFrom: ["+sources+"]")

	d := declaration{target: objectID{kind.kind, "app"}, creation: "Owner", deletion: "Retain", update: "Replace", refresh: "Periodic"}
	for range 4 {
		d = m.withOtherPolicy(d)
	}
	m.declared = []declaration{m.withOtherTemplate(d)}
	for range m.random.IntN(3) {
		m.editAsAnother()
	}
	m.observeTarget()
	m.createExternalSecret()
	m.catchUp()
}

func (m *model) step() {
	if m.down && m.oneIn(2) {
		m.startController()
	}
	weighted := func(weight int, step func()) []func() { return slices.Repeat([]func(){step}, weight) }
	pick(m, slices.Concat(
		weighted(8, func() { m.redeclare(m.withOtherPolicy(m.present())) }),
		weighted(3, m.editTemplate),
		weighted(9, m.editAsAnother),
		weighted(1, m.stripTarget),
		weighted(4, m.command),
		weighted(2, m.changeStore),
		weighted(1, m.passTime),
		weighted(2, m.restoreAll),
		weighted(2, m.renameTarget),
		weighted(1, m.renameExternalSecret),
		weighted(1, m.deleteSomething),
		weighted(3, m.breakController),
	)...)()
}

func (m *model) withOtherPolicy(d declaration) declaration {
	for {
		next := d
		switch m.random.IntN(7) {
		case 0, 1, 2:
			next.creation = pick(m, "Owner", "Owner", "Owner", "Orphan", "Orphan", "Merge", "Merge", "CreateOrMerge", "CreateOrMerge", "None")
		case 3:
			next.deletion = pick(m, "Retain", "Delete", "Merge")
		case 4:
			next.update = pick(m, "Replace", "Replace", "IfNotExists", "Recreate")
			next.immutable = next.update == "Recreate" && m.oneIn(2)
		case 5:
			next.refresh = pick(m, "Periodic", "OnChange", "CreatedOnce")
		case 6:
			next.keep = !d.keep
		}
		// The schema refuses these.
		if next.deletion == "Delete" && next.tenure() == notHeld || next.deletion == "Merge" && next.creation == "None" {
			next.deletion = "Retain"
		}
		if next.update == "Recreate" && next.creation != "Owner" {
			next.update, next.immutable = "Replace", false
		}
		if fmt.Sprint(next) != fmt.Sprint(d) {
			return next
		}
	}
}

func (m *model) withOtherTemplate(d declaration) declaration {
	d.fields, d.templated = []string{hostField}, !m.oneIn(6)
	if d.templated {
		d.fields = append(d.fields, slices.DeleteFunc(renderable(d.target.targetKind())[1:], func(string) bool { return m.oneIn(2) })...)
	}
	switch {
	case m.generates && d.templated:
		d.fields = append(d.fields, pick(m, generatedFields[:1], generatedFields[1:2], generatedFields[2:], generatedFields[:2], generatedFields)...)
	case m.generates:
		d.fields = append(d.fields, passwordField)
	}
	return d
}

func (m *model) editTemplate() {
	m.refreshDue = true
	m.redeclare(m.withOtherTemplate(m.present()))
}

func (m *model) renameTarget() {
	d := m.present()
	d.target.name = fmt.Sprint("app-", m.next())
	if d.target.kind != widget.kind {
		d.target.kind = pick(m, secret.kind, configMap.kind)
	}
	if d.creation == "Merge" && !m.oneIn(3) || m.oneIn(4) {
		m.edit(d.target, pick(m, unrendered(d.target.targetKind())...))
	}
	m.redeclare(d)
}

func (m *model) manifest() *unstructured.Unstructured {
	d := m.present()
	sources := "{extract: {key: app}}"
	if m.generates {
		sources += ", " + from("Password", "db", d.keep)
	}
	es := m.parse(fmt.Sprintf(`{apiVersion: %s, kind: ExternalSecret, metadata: {name: %s}, spec: {secretStoreRef: {name: store}, refreshPolicy: %s, dataFrom: [%s],
		target: {name: %s, manifest: {apiVersion: %s, kind: %s}, creationPolicy: %s, deletionPolicy: %s, updatePolicy: %s, immutable: %t}}}`,
		secretsAPI, m.name, d.refresh, sources, d.target.name, d.target.targetKind().apiVersion, d.target.kind, d.creation, d.deletion, d.update, d.immutable))
	if d.templated {
		es.Object["spec"].(map[string]any)["target"].(map[string]any)["template"] = templateFor(d.fields)
	}
	m.annotations[v1.AnnotationAdopt] = fmt.Sprint(d.adopt)
	es.SetAnnotations(m.annotations)
	return es
}

func (m *model) createExternalSecret() {
	m.note("create ExternalSecret %s: %+v", m.name, m.present())
	require.NoError(m, cluster.Client.Create(m.Context(), m.manifest()))
}

func (m *model) redeclare(d declaration) {
	// Only a new generation shows that the controller has seen the annotation go.
	d.adopt = d.adopt && m.oneIn(2)
	if last := m.present(); last.adopt && !d.adopt {
		d.adopt = true
		d.adopt = fmt.Sprint(d) == fmt.Sprint(last)
	}
	m.note("declare %+v", d)
	m.declareNext(d)
}

func (m *model) declareNext(d declaration) {
	if m.declared = append(m.declared, d); m.down {
		m.declared = []declaration{d}
	}
	m.kept = m.kept && d.keep
	es := m.manifest()
	body, err := json.Marshal([]map[string]any{
		{"op": "add", "path": "/spec", "value": es.Object["spec"]}, {"op": "add", "path": "/metadata/annotations", "value": m.annotations},
	})
	require.NoError(m, err)
	require.NoError(m, cluster.Client.Patch(m.Context(), es, client.RawPatch(types.JSONPatchType, body)))
}

// command sets an annotation. A user whose sync is refused or held mostly does what the condition says.
func (m *model) command() {
	d, key := m.present(), pick(m, "force-sync", "force-sync", v1.AnnotationRegenerate, v1.AnnotationAdopt, "argocd.argoproj.io/sync-wave")
	if ready, heeds := m.externalSecret(m.name).Status.Conditions.Ready(), !m.oneIn(4); heeds && ready.Reason == v1.ReasonHeld {
		key = v1.AnnotationConfirm
	} else if heeds && strings.Contains(ready.Message, v1.AnnotationAdopt) {
		key = v1.AnnotationAdopt
	}
	m.note("annotate with %s", key)
	m.annotations[key] = fmt.Sprint("v", m.next())
	d.adopt = d.adopt || key == v1.AnnotationAdopt
	m.refreshDue = m.refreshDue || key == "force-sync"
	m.requested = m.requested || key == v1.AnnotationRegenerate || key == v1.AnnotationConfirm
	m.declareNext(d)
}

func (m *model) editAsAnother() {
	id := m.present().target
	fields := unrendered(id.targetKind())
	if m.oneIn(3) {
		if fields = renderable(id.targetKind()); m.generates && m.oneIn(2) {
			fields = []string{passwordField, hashField}
		}
	}
	m.edit(id, pick(m, fields...))
}

// edit sets a field as another manager, by an update or an apply. It creates an object that does not exist.
func (m *model) edit(id objectID, field string) {
	kind, value := id.targetKind(), fmt.Sprint("their-", m.next())
	target, written := object(kind.apiVersion, kind.kind, id.name), keys{field: value}
	target.SetNamespace(m.namespace)
	var err error
	if applies, live := m.oneIn(2), m.get(kind, id.name); applies {
		written = with(m.applied[id], written)
		m.note("another applies %v to %v", written, id)
		for _, field := range slices.Sorted(maps.Keys(written)) {
			setField(kind, target, field, written[field])
		}
		if err = cluster.Client.Apply(m.Context(), client.ApplyConfigurationFromUnstructured(target), client.FieldOwner("applier"), client.ForceOwnership); err == nil {
			m.applied[id] = written
		}
	} else if live == nil {
		m.note("another creates %v with %v", id, written)
		setField(kind, target, field, value)
		err = cluster.Client.Create(m.Context(), target, client.FieldOwner("updater"))
	} else {
		m.note("another updates %v with %v", id, written)
		setField(kind, live, field, value)
		err = cluster.Client.Update(m.Context(), live, client.FieldOwner("updater"))
	}
	if apierrors.IsInvalid(err) && strings.Contains(err.Error(), "immutable") {
		m.note("  which is immutable")
		return
	}
	require.NoError(m, err)
	maps.Copy(m.object(id).theirs, written)
}

func (m *model) stripTarget() {
	id, what := m.present().target, pick(m, "managedFields: [{}]", "ownerReferences: null", "labels: null, annotations: null")
	if m.get(id.targetKind(), id.name) != nil {
		m.note("another sets %s in %v", what, id)
		m.patch(id.targetKind().apiVersion, id.kind, id.name, "{metadata: {"+what+"}}")
	}
}

func (m *model) changeStore() {
	switch choice := m.random.IntN(4); {
	case choice == 0 && !m.storeBroken:
		m.note("the store fails")
		m.store.failReads(errors.New("the store is sealed"))
		m.storeBroken = true
	case choice == 1 && !m.storeBroken:
		m.note("the store loses the secret")
		m.store.remove("app")
		m.storeBroken, m.secretMissing = true, true
	default:
		m.note("the store has a new value")
		m.store.failReads(nil)
		m.store.set("app", fmt.Sprintf(`{"host": "host-%d"}`, m.next()))
		m.storeBroken = false
	}
	// An edit of the store ends the wait of a failed sync.
	m.patch(secretsAPI, "SecretStore", "store", fmt.Sprintf("{spec: {provider: {fake: {data: [{key: k, value: v%d}]}}}}", m.next()))
}

// passTime makes a periodic refresh due.
func (m *model) passTime() {
	m.stopController()
	if es := m.externalSecret(m.name); es.Status.RefreshTime != nil {
		m.note("two hours pass")
		es.Status.RefreshTime = new(metav1.NewTime(time.Now().Add(-2 * time.Hour)))
		require.NoError(m, cluster.Client.Status().Update(m.Context(), es))
		m.refreshDue = true
	}
}

func (m *model) breakController() {
	switch m.random.IntN(4) {
	case 0:
		m.stopController()
	case 1:
		m.afterWrite = func() error {
			m.note("    the answer is lost")
			return errors.New("the network is down")
		}
	default:
		m.afterWrite = func() error {
			m.killed.Store(true)
			return errKilled
		}
	}
}

func (m *model) stopController() {
	if m.down {
		return
	}
	m.note("the controller is killed")
	m.killed.Store(true)
	m.yield(m.stop)
	m.down, m.stop, m.declared = true, func() {}, m.declared[len(m.declared)-1:]
}

func (m *model) startController() {
	for m.down {
		m.note("the controller starts")
		m.killed.Store(false)
		m.down = false
		m.yield(m.start)
		m.catchUp()
	}
}

func (m *model) keptSecrets() []corev1.Secret {
	var list corev1.SecretList
	require.NoError(m, cluster.Client.List(m.Context(), &list, client.InNamespace(m.namespace), client.MatchingFields{"type": "inlay.dev/generator-output"}))
	return list.Items
}

// isKept reports whether a kept Secret has the password that is in use.
func (m *model) isKept() bool {
	return slices.ContainsFunc(m.keptSecrets(), func(kept corev1.Secret) bool {
		var output struct{ Data map[string][]byte }
		require.NoError(m, json.Unmarshal(kept.Data["output.json"], &output))
		return digestOf(passwordField, string(output.Data["password"])) == m.password
	})
}

// restoreAll replaces the ExternalSecret, its targets and its kept Secrets with copies from a backup.
func (m *model) restoreAll() {
	m.stopController()
	status, managers, key := m.oneIn(2), m.oneIn(2), !m.oneIn(3)
	m.note("restore, with the status: %t, the field managers: %t, the fingerprint key: %t", status, managers, key)
	m.patch(secretsAPI, "ExternalSecret", m.name, "{metadata: {finalizers: null}}")
	saved := append(slices.Collect(maps.Values(m.targets())), m.get(externalSecrets, m.name))
	for _, target := range m.targets() {
		m.unattributed = m.unattributed || !managers && target.GetLabels()[v1.LabelManaged] == ""
	}
	for _, kept := range m.keptSecrets() {
		saved = append(saved, m.get(secret, kept.Name))
	}
	for _, backup := range saved {
		require.NoError(m, cluster.Client.Delete(m.Context(), backup))
		restored := backup.DeepCopy()
		for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
			unstructured.RemoveNestedField(restored.Object, "metadata", field)
		}
		require.NoError(m, cluster.Client.Create(m.Context(), restored, client.FieldOwner("backup")))
		if managers {
			restored.SetManagedFields(backup.GetManagedFields())
			require.NoError(m, cluster.Client.Update(m.Context(), restored, client.FieldOwner("backup")))
		}
		if restored.Object["status"] = backup.Object["status"]; status && backup.Object["status"] != nil {
			require.NoError(m, cluster.Client.Status().Update(m.Context(), restored))
		}
	}
	if !key && m.get(secret, fingerprint.SecretName) != nil {
		m.delete("v1", "Secret", fingerprint.SecretName)
	}
	m.statusLost = m.statusLost || !status
	m.trustWhatIsRestored()
}

// renameExternalSecret follows the documented steps. If the new one does not get Ready, the user goes back to the old.
func (m *model) renameExternalSecret() {
	m.afterWrite = nil
	m.startController()
	old := m.name
	m.name, m.annotations[v1.AnnotationReplaces] = fmt.Sprint("renamed-", m.next()), old
	m.createExternalSecret()
	m.catchUp()
	delete(m.annotations, v1.AnnotationReplaces)
	if m.externalSecret(m.name).Status.Conditions.Ready().Status == metav1.ConditionTrue {
		m.deleteExternalSecret(old)
		m.declareNext(m.present())
		return
	}
	failed := m.name
	m.name = old
	m.deleteExternalSecret(failed)
}

func (m *model) deleteSomething() {
	switch id := m.present().target; m.random.IntN(4) {
	case 0:
		m.note("the kept Secrets are deleted")
		m.deleteKept()
		m.kept = false
	case 1:
		m.afterWrite = nil
		m.startController()
		m.deleteExternalSecret(m.name)
		m.statusLost, m.kept = true, false
		m.createExternalSecret()
	default:
		if m.get(id.targetKind(), id.name) != nil {
			m.note("another deletes %v", id)
			m.delete(id.targetKind().apiVersion, id.kind, id.name)
			m.forget(id)
			m.targetDeleted = true
		}
	}
}

// deleteExternalSecret also does the work of the garbage collector, which this API server lacks.
func (m *model) deleteExternalSecret(name string) {
	m.note("delete ExternalSecret %s", name)
	es := m.externalSecret(name)
	m.deleting = true
	m.delete(secretsAPI, "ExternalSecret", name)
	m.awaitController(func() bool { return m.externalSecret(name) == nil })
	m.deleting = false
	for id, target := range m.targets() {
		if metav1.IsControlledBy(target, es) {
			m.note("    %v is collected", id)
			m.judgeCollection(id)
			m.delete(target.GetAPIVersion(), id.kind, id.name)
			m.forget(id)
		}
	}
	for _, kept := range m.keptSecrets() {
		if metav1.IsControlledBy(&kept, es) {
			m.delete("v1", "Secret", kept.Name)
		}
	}
}
