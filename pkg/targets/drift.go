package targets

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

// Repair is the Desired that needs no store and no generator: the target's content as it is, with the marks, the owner,
// and the labels and annotations that hold no value. Plan takes it only for a target that is Intact.
func Repair(es *v1.ExternalSecret, delimiters v1.Delimiters) *Desired {
	object := blank(es)
	labels, annotations := copied(es, es.Labels), copied(es, es.Annotations)
	if template := es.Spec.Target.Template; template != nil {
		if template.Delimiters != nil {
			delimiters = *template.Delimiters
		}
		left := cmp.Or(delimiters.Left, "{{")
		labels, annotations = constants(template.Metadata.Labels, left), constants(template.Metadata.Annotations, left)
		object.SetFinalizers(template.Metadata.Finalizers)
	}
	object.SetLabels(labels)
	object.SetAnnotations(annotations)
	if es.Spec.Target.Rollout {
		// This fails only where the annotations are no map.
		_ = unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", v1.AnnotationRollout)
	}
	setMarks(es, object)
	return &Desired{Object: object, repair: true}
}

func constants(templates map[string]string, leftDelimiter string) map[string]string {
	texts := map[string]string{}
	for key, text := range templates {
		if !strings.Contains(text, leftDelimiter) {
			texts[key] = text
		}
	}
	return texts
}

// Intact reports whether the live object has all that the Record lists, apart from what a Repair can put back.
func (s PlanInput) Intact(delimiters v1.Delimiters) bool {
	if s.Live == nil || s.Record == nil {
		return false
	}
	return s.Record.covers(s.fieldsOf(s.Live), s.fieldsOf(Repair(s.ExternalSecret, delimiters).Object))
}

// Recall gives the Record of an ExternalSecret that has synced, or nil if there is no telling what it wrote to the live object.
// Where the status has none under this key, the Record is made from the object's marks and field managers.
// policy is that of the last sync, if it is known.
func (s PlanInput) Recall(key fingerprint.Key, stored string, policy v1.CreationPolicy) *Record {
	if record := ParseRecord(key, stored); record != nil || s.Live == nil {
		return record
	}
	unchanged := s.isMarked()
	if key.Made(stored) {
		unchanged = stored == key.Of([]byte(s.ExternalSecret.UID), format1Target(s.ExternalSecret, s.Live))
	}
	if !unchanged {
		return nil
	}
	s.HeldUnder = policy
	return s.infer(NewRecord(key, s.ExternalSecret), true)
}

// isMarked reports whether the live object bears the marks of a sync, and has the data that they vouch for.
func (s PlanInput) isMarked() bool {
	live := s.Live
	hash, hashed := live.GetAnnotations()[v1.AnnotationDataHash]
	switch {
	case live.GetLabels()[v1.LabelManaged] != "true":
		return false
	case isKeyValue(live):
		return slices.Contains(dataHashes(live), hash)
	}
	matches := func(fields map[string]any) bool {
		return hash == v1.ContentHash(mapAt(fields, "spec")) || hash == v1.ContentHash(mapAt(fields, "data"))
	}
	// External Secrets Operator hashes what it sends, to which the API server adds the schema's defaults.
	return !hashed || matches(live.Object) || matches(s.fieldsOf(live).filter(func(leaf field) bool { return !leaf.isDefault() }))
}

// infer fills a Record from the field managers. If the object is known to be as the last sync left it,
// the Record also gets the fields which that sync may have rendered without writing them.
func (s PlanInput) infer(record *Record, unchanged bool) *Record {
	es, root := s.ExternalSecret, s.fieldsOf(s.Live)
	owners, names, itemPaths := ownershipOf(s.Live, root), NewNamer(es, nil, nil), itemPathsOf(es)
	// The spec may have said Merge at the last sync, and then some keys are those of others.
	exclusive := !es.Spec.Target.Creation().Merges() && !es.Spec.Target.KeepsContent() && !s.adopts()
	for leaf := range root.leaves() {
		claims := owners.claims(leaf.path)
		isKey := owners.keyValue && !leaf.isMetadata()
		maybeOurs := isKey || len(owners.managers) == 0 && !leaf.isMetadata() ||
			slices.ContainsFunc(claims, func(claim claim) bool { return claim.wroteMarks() && (claim.isExternalSecret() || !leaf.isMetadata()) })
		var flags flags
		if !names.showsAll(leaf.path) {
			flags |= unnamed
		}
		switch {
		case isKey && exclusive && unchanged, len(claims) > 0 && !slices.ContainsFunc(claims, func(claim claim) bool { return !s.provesWritten(claim, leaf, root, itemPaths) }):
			record.add(leaf, flags|rendered|written)
		case maybeOurs && unchanged:
			record.add(leaf, flags|guessed)
		}
	}
	// Without the names of the items, a reordering before the next sync would go unseen.
	for _, path := range itemPaths {
		for depth, step := range path {
			if name := placeAt(root.fields(), childPath(path[:depth+1], "name")); unchanged && step.IsIndex && name.exists && path.Items() == nil {
				record.add(name, rendered|byIndex)
			}
		}
	}
	return record
}

// provesWritten reports whether a claim shows that this ExternalSecret wrote a leaf.
func (s PlanInput) provesWritten(claim claim, leaf, root field, itemPaths []fieldpath.Path) bool {
	es := s.ExternalSecret
	// External Secrets Operator has one name for all who merge into an object.
	operator := claim.name == v1.OperatorFieldManager && !es.TargetReference().IsSecret() && len(s.OtherWriters) == 0
	if claim.name != es.FieldManager() && !operator {
		return false
	}
	if hasIndex(leaf.path) && len(itemPaths) > 0 {
		// Such a path writes into a list of others, so owning the whole list proves nothing.
		return !operator && len(claim.path) == len(leaf.path) && !slices.ContainsFunc(itemPaths, hasIndex)
	}
	// To change one member of an atomic map or list is to own it all. Only an apply, or a whole list from the operator, wrote it all too.
	claimed, _ := claim.path.Get(root.fields())
	_, isList := claimed.([]any)
	return len(claim.path) == len(leaf.path) || claim.applies || operator && isList || !es.Spec.Target.Creation().Merges() && isList
}

// SharesOperatorFields reports whether External Secrets Operator wrote the object for several ExternalSecrets.
// Only rendering shows which of those fields are whose.
func (s PlanInput) SharesOperatorFields() bool {
	return s.Live != nil && len(s.OtherWriters) > 0 &&
		slices.ContainsFunc(managersOf(s.Live), func(manager manager) bool { return manager.name == v1.OperatorFieldManager })
}
