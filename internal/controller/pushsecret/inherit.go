package pushsecret

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
)

// ownership is what a successor needs to own an entry that it only finds. It is the value of an annotation, since a status has one writer.
type ownership struct {
	Fingerprint string `json:"fingerprint,omitempty"`
	Created     bool   `json:"created,omitempty"`
	Shared      bool   `json:"shared,omitempty"`
	Identity    string `json:"identity,omitempty"`
}

func inheritedKey(entry pushv1.Entry) string {
	return pushv1.AnnotationInherited + lastsync.Hash(entry.Place, entry.Part)
}

// handOver forgets entries that the policy would delete, once it is stored that another PushSecret of the namespace owns them.
// If that one is yet to come, its parent keeps the record.
func (p *pass) handOver(ctx context.Context, entries []pushv1.Entry, to types.NamespacedName, parent *pushv1.ClusterPushSecret, why string) error {
	var successor pushv1.PushSecret
	if err := p.cluster.GetCache().Get(ctx, to, &successor, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return err
	}
	left := pushv1.Inheritance{}
	for _, entry := range entries {
		isOwned := to != p.key && slices.ContainsFunc(successor.Status.Entries, func(theirs pushv1.Entry) bool {
			return theirs.Place == entry.Place && theirs.Part == entry.Part && theirs.State == pushv1.StateWritten
		})
		if to.Namespace == p.ps.Namespace && entry.State == pushv1.StateWritten && !isOwned {
			text, _ := json.Marshal(ownership{entry.Fingerprint, entry.Created, entry.Shared, entry.Identity})
			left[inheritedKey(entry)] = string(text)
		}
	}
	if len(left) > 0 {
		if err := p.bequeath(ctx, left, to, parent); err != nil {
			return fmt.Errorf("its entries could not be handed to PushSecret %s: %w", to, err)
		}
	}
	for _, entry := range entries {
		p.forget(entry)
		p.cluster.Events.Eventf(p.ps, corev1.EventTypeNormal, pushv1.EventLeftInStore, "%s stays, since %s", entry, why)
	}
	return nil
}

func (p *pass) bequeath(ctx context.Context, left pushv1.Inheritance, to types.NamespacedName, parent *pushv1.ClusterPushSecret) error {
	if to != p.key {
		successor := &pushv1.PushSecret{ObjectMeta: metav1.ObjectMeta{Namespace: to.Namespace, Name: to.Name}}
		if err := p.cluster.GetClient().Patch(ctx, successor, mergePatch("metadata", "annotations", left)); !apierrors.IsNotFound(err) {
			return err
		} else if parent == nil {
			return errChangedMeanwhile
		}
	}
	err := p.cluster.GetClient().Status().Patch(ctx, parent.DeepCopy(), mergePatch("status", "inherited", map[string]pushv1.Inheritance{to.Namespace: left}))
	if apierrors.IsForbidden(err) {
		// Another controller serves the parent, and would pass nothing on.
		return nil
	}
	return client.IgnoreNotFound(err)
}

func mergePatch[Value any](outer, inner string, values map[string]Value) client.Patch {
	text, _ := json.Marshal(map[string]map[string]map[string]Value{outer: {inner: values}})
	return client.RawPatch(types.MergePatchType, text)
}

// inherit changes the entries that have been left to this PushSecret.
func (p *pass) inherit() {
	for i := range p.status.Entries {
		var left ownership
		if own := &p.status.Entries[i]; isOthers(*own) && json.Unmarshal([]byte(p.ps.Annotations[inheritedKey(*own)]), &left) == nil {
			own.State, own.Fingerprint, own.Created, own.Shared, own.Identity = pushv1.StateWritten, left.Fingerprint, left.Created, left.Shared, left.Identity
		}
	}
}

// dropInherited removes the annotations, once the stored status has what they say.
func (p *pass) dropInherited(ctx context.Context) error {
	taken := map[string]*string{}
	for key := range p.ps.Annotations {
		if pushv1.IsInherited(key) {
			taken[key] = nil
		}
	}
	// With no entries, it may still wait for its source.
	if len(taken) == 0 || len(p.status.Entries) == 0 {
		return nil
	}
	next := &pushv1.PushSecret{ObjectMeta: metav1.ObjectMeta{Namespace: p.ps.Namespace, Name: p.ps.Name}}
	return client.IgnoreNotFound(p.cluster.GetClient().Patch(ctx, next, mergePatch("metadata", "annotations", taken)))
}

func isOthers(entry pushv1.Entry) bool {
	return entry.State == pushv1.StateSkipped || entry.State == pushv1.StateEqual
}
