package externalsecret

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/pkg/providers"
)

const (
	keptType = "inlay.dev/generator-output"
	keptKey  = "output.json"
	// maxKeptPrefix leaves room in a name for the suffix.
	maxKeptPrefix = 200
)

// keptOutput is stored under one key, since a generator's keys need not be valid in a Secret until they are rewritten.
type keptOutput struct {
	Data    map[string][]byte `json:"data"`
	Renewal time.Time         `json:"renewal,omitzero"`
}

// keep gives a generator's stored output. It runs the generator only if there is none, or its lease is running out.
func (p *pass) keep(ctx context.Context, entry int, ref v1.GeneratorRef) (generated, error) {
	for i, other := range p.es.Spec.DataFrom[:entry] {
		if source := other.SourceRef; source != nil && source.GeneratorRef != nil && source.GeneratorRef.Keep && keptName(p.es, *source.GeneratorRef) == keptName(p.es, ref) {
			// Only their order tells two such entries apart, so an edit could hand one the other's password.
			return generated{}, fmt.Errorf("spec.dataFrom[%d] keeps this generator's output too; use its secretKeys, or another generator", i)
		}
	}
	place, err := p.locate(ctx, v1.TargetReference{APIVersion: "v1", Kind: v1.SecretKind, Name: keptName(p.es, ref)})
	if err != nil {
		return generated{}, err
	}
	secret, kept, err := p.readKept(ctx, place)
	if err != nil {
		return generated{}, err
	}
	output := generated{Generated: providers.Generated{Data: kept.Data}, renewal: kept.Renewal}
	isCurrent := secret.UID != "" && (kept.Renewal.IsZero() || kept.Renewal.After(time.Now()))
	if isCurrent && metav1.IsControlledBy(secret, p.es) {
		return output, nil
	}
	if !isCurrent {
		if output, err = p.generate(ctx, ref); err != nil {
			return generated{}, err
		}
	}
	if err := p.writeKept(ctx, place, secret, output); err != nil {
		p.generated = append(p.generated, output)
		return generated{}, fmt.Errorf("keeping the output in %s: %w", place.ref, err)
	}
	// The next attempt will use it, even if this one's write fails.
	output.Revoke = nil
	return output, nil
}

// keptName stays the same when entries are reordered or rewritten.
func keptName(es *v1.ExternalSecret, ref v1.GeneratorRef) string {
	identity := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", es.Name, ref.Kind, ref.Name))
	return fmt.Sprintf("%s-generated-%x", strings.TrimRight(es.Name[:min(len(es.Name), maxKeptPrefix)], "."), identity[:5])
}

// readKept gives a Secret with no UID if there is none yet.
func (p *pass) readKept(ctx context.Context, place *target) (*corev1.Secret, keptOutput, error) {
	secret, kept := &corev1.Secret{}, keptOutput{}
	live, err := place.read(ctx)
	if err != nil || live == nil {
		return secret, kept, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, secret); err != nil {
		return nil, kept, err
	}
	// By name, so that an ExternalSecret which was restored keeps its passwords.
	if owner := metav1.GetControllerOf(secret); secret.Type != keptType || owner != nil && owner.Name != p.es.Name {
		return nil, kept, fmt.Errorf("%s exists, and is not where this ExternalSecret keeps a generator's output", place.ref)
	}
	if json.Unmarshal(secret.Data[keptKey], &kept) != nil {
		return nil, kept, fmt.Errorf("%s cannot be read; delete it to generate anew", place.ref)
	}
	return secret, kept, nil
}

func (p *pass) writeKept(ctx context.Context, place *target, secret *corev1.Secret, output generated) error {
	document, err := json.Marshal(keptOutput{Data: output.Data, Renewal: output.renewal})
	if err != nil {
		return err
	}
	secret.SetGroupVersionKind(kindOf(place.ref))
	secret.Name, secret.Type, secret.Data = place.ref.Name, keptType, map[string][]byte{keptKey: document}
	secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.es, v1.GroupVersion.WithKind(v1.ExternalSecretKind))}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return err
	}
	body := &unstructured.Unstructured{Object: fields}
	if secret.UID == "" {
		_, err = place.client.Create(ctx, body, metav1.CreateOptions{FieldManager: p.es.FieldManager()})
	} else {
		_, err = place.client.Update(ctx, body, metav1.UpdateOptions{FieldManager: p.es.FieldManager()})
	}
	if err != nil {
		return redact.New(output.Data, fields).Error(err)
	}
	return nil
}
