package externalsecret

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/redact"
)

const (
	keptType = "inlay.dev/generator-output"
	keptKey  = "output.json"
	// maxKeptPrefix leaves room in a name for the suffix.
	maxKeptPrefix = 200
)

// keptDocument is stored under one key, since a generator's keys need not be valid in a Secret until they are rewritten.
type keptDocument struct {
	output
	// Request is the value of inlay.dev/regenerate that asked for the output, so that a retry makes no second one.
	Request string `json:"request,omitempty"`
}

// keptSecret is where a generator's output is kept.
type keptSecret struct {
	place *target
	// secret has no UID if there is none yet.
	secret *corev1.Secret
	// document is nil if nothing is kept. It may be that of an ExternalSecret which this one replaces.
	document *keptDocument
	written  bool
}

// keptName stays the same when entries are reordered or rewritten.
func keptName(es *v1.ExternalSecret, ref v1.GeneratorRef) string {
	identity := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", es.Name, ref.Kind, ref.Name))
	return fmt.Sprintf("%s-generated-%x", strings.TrimRight(es.Name[:min(len(es.Name), maxKeptPrefix)], "."), identity[:5])
}

func (p *pass) readKept(ctx context.Context, source *generatedSource) (err error) {
	if source.kept != nil {
		return nil
	}
	for _, other := range p.sources[:slices.Index(p.sources, source)] {
		if other.ref.Keep && keptName(p.es, other.ref) == keptName(p.es, source.ref) {
			// Only their order tells two such entries apart, so an edit could hand one the other's password.
			return fmt.Errorf("spec.dataFrom[%d] keeps this generator's output too; use its secretKeys, or another generator", other.entry)
		}
	}
	kept, err := p.keptBy(ctx, p.es, source.ref)
	if err != nil {
		return err
	}
	if p.history.of != p.es {
		inherited, err := p.keptBy(ctx, p.history.of, source.ref)
		if err != nil {
			return err
		}
		kept.document = inherited.document
	}
	source.kept = kept
	return nil
}

func (p *pass) keptBy(ctx context.Context, es *v1.ExternalSecret, ref v1.GeneratorRef) (*keptSecret, error) {
	place, err := p.locate(ctx, v1.TargetReference{APIVersion: "v1", Kind: v1.SecretKind, Name: keptName(es, ref)})
	if err != nil {
		return nil, err
	}
	kept := &keptSecret{place: place, secret: &corev1.Secret{}}
	live, err := place.read(ctx)
	if err != nil || live == nil {
		return kept, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, kept.secret); err != nil {
		return nil, err
	}
	// By name, so that an ExternalSecret which was restored keeps its passwords.
	if owner := metav1.GetControllerOf(kept.secret); kept.secret.Type != keptType || owner != nil && owner.Name != es.Name {
		return nil, fmt.Errorf("%s exists, and is not where this ExternalSecret keeps a generator's output", place.ref)
	}
	if json.Unmarshal(kept.secret.Data[keptKey], &kept.document) != nil {
		return nil, fmt.Errorf("%s cannot be read; delete it, and the values are recovered from the target", place.ref)
	}
	return kept, nil
}

// writeKept stores the output of the sources that keep it. It comes before the target's write, so that no value in use is unkept.
// While there is no target, no first value is stored: the target may yet come from a backup, with its own.
func (p *pass) writeKept(ctx context.Context, targetless bool) error {
	for _, source := range p.sources {
		if source.kept == nil || !source.ref.Keep || targetless && source.kept.document == nil {
			continue
		}
		document := keptDocument{output: source.output}
		if source.isFresh && p.regenerates() {
			document.Request = p.es.Annotations[v1.AnnotationRegenerate]
		} else if source.kept.document != nil {
			document.Request = source.kept.document.Request
		}
		if err := p.storeKept(ctx, source.kept, document); err != nil {
			return source.wrap(fmt.Errorf("keeping the output in %s: %w", source.kept.place.ref, err))
		}
	}
	return nil
}

// inheritKept copies what a predecessor has kept, for an ExternalSecret that renders nothing.
func (p *pass) inheritKept(ctx context.Context) error {
	for _, source := range p.sources {
		if !source.ref.Keep || p.history.of == p.es {
			continue
		}
		if err := p.readKept(ctx, source); err != nil {
			return source.wrap(err)
		}
		if source.kept.document != nil {
			source.output = source.kept.document.output
		}
	}
	return p.writeKept(ctx, true)
}

func (p *pass) storeKept(ctx context.Context, kept *keptSecret, document keptDocument) error {
	text, err := json.Marshal(document)
	if err != nil || slices.Equal(text, kept.secret.Data[keptKey]) && metav1.IsControlledBy(kept.secret, p.es) {
		return err
	}
	secret := kept.secret.DeepCopy()
	secret.SetGroupVersionKind(kindOf(kept.place.ref))
	secret.Name, secret.Type, secret.Data = kept.place.ref.Name, keptType, map[string][]byte{keptKey: text}
	secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.es, v1.GroupVersion.WithKind(v1.ExternalSecretKind))}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return err
	}
	body := &unstructured.Unstructured{Object: fields}
	if secret.UID == "" {
		body, err = kept.place.client.Create(ctx, body, metav1.CreateOptions{FieldManager: p.es.FieldManager()})
	} else {
		body, err = kept.place.client.Update(ctx, body, metav1.UpdateOptions{FieldManager: p.es.FieldManager()})
	}
	if err != nil {
		return redact.New(document.Data, fields).Error(err)
	}
	secret.UID, secret.ResourceVersion = body.GetUID(), body.GetResourceVersion()
	kept.secret, kept.written = secret, true
	return nil
}

// isRenamed reports whether a source that keeps its output may stand in the place of one of its kind that did so at the last sync.
// Only the target tells whether it does: the old output, handed to an entry for another key, would be one password for two uses.
func (p *pass) isRenamed(source *generatedSource) bool {
	if !source.ref.Keep || !p.history.wroteTarget() || p.history.generated(source.name) != nil {
		return false
	}
	return slices.ContainsFunc(p.history.sync.Generators, func(before v1.GeneratedValues) bool {
		isUsed := slices.ContainsFunc(p.sources, func(other *generatedSource) bool { return other.name == before.Generator })
		return before.Kept && before.RenewalTime == nil && !isUsed && strings.HasPrefix(before.Generator, source.ref.Kind+"/")
	})
}
