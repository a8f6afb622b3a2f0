package rollout

import (
	"bytes"
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

// keepDeletedFor is how long a deleted object's record is kept, in case it is made again.
const keepDeletedFor = 24 * time.Hour

// change is a tracked object whose content differs from its record.
type change struct {
	object
	before, after record
	// written is the second in which a value was last set, by the API server's clock. It is zero if the object does not say.
	written time.Time
}

// recordNew notes the content of the objects that have no record, or one made with a key that is lost. That restarts nothing.
func (p *pass) recordNew(ctx context.Context, baselines baselines) error {
	for id, o := range p.objects {
		if p.key.Made(p.state.Objects[id].Fingerprint) {
			continue
		}
		objects := p.cluster.KeyValues(o.kind, p.namespace)
		first, err := objects.Get(ctx, o.GetName())
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if version := baselines.of(o); first == nil || first.ResourceVersion != version {
			// With no recorded fingerprint, the current content is the baseline.
			if earlier, err := objects.GetAt(ctx, o.GetName(), version); err == nil {
				first = earlier
			}
		}
		if first != nil {
			p.state.Objects[id] = p.recordOf(id, first)
		}
	}
	return p.save(ctx)
}

func (p *pass) recordOf(id string, live *kube.KeyValue) record {
	return record{
		Fingerprint: p.key.Of(append([][]byte{[]byte(p.namespace), []byte(id)}, live.Parts()...)...),
		Keys:        len(live.Binary) + len(live.Text),
		Version:     live.ResourceVersion,
	}
}

// findChanges brings the records of the tracked objects up to date, and gives those whose content differed.
func (p *pass) findChanges(ctx context.Context) ([]change, error) {
	var changes []change
	for id, o := range p.objects {
		before := p.state.Objects[id]
		if before.Version == o.GetResourceVersion() || !p.key.Made(before.Fingerprint) {
			continue
		}
		live, err := p.cluster.KeyValues(o.kind, p.namespace).Get(ctx, o.GetName())
		if apierrors.IsNotFound(err) || err == nil && !p.isTracked(object{o.kind, live}) {
			// The cache is about to show it, which brings another pass.
			continue
		}
		if err != nil {
			return nil, err
		}
		after := p.recordOf(id, live)
		if p.state.Objects[id] = after; after.Fingerprint != before.Fingerprint {
			changes = append(changes, change{object: object{o.kind, new(live.ObjectMeta)}, before: before, after: after, written: lastWritten(live.ManagedFields)})
		}
	}
	return changes, nil
}

func lastWritten(managed []metav1.ManagedFieldsEntry) (last time.Time) {
	for _, entry := range managed {
		if entry.Time == nil || entry.FieldsV1 == nil || !entry.Time.After(last) {
			continue
		}
		if fields := entry.FieldsV1.GetRawBytes(); bytes.Contains(fields, []byte(`"f:data"`)) || bytes.Contains(fields, []byte(`"f:binaryData"`)) {
			last = entry.Time.Time
		}
	}
	return last
}

// dropOldRecords drops the records of objects that are no longer tracked or are long gone. It says when the next one expires, if any does.
func (p *pass) dropOldRecords(ctx context.Context) (next time.Duration, err error) {
	for id, known := range p.state.Objects {
		if p.objects[id].Object != nil {
			continue
		}
		kind, name, _ := strings.Cut(id, " ")
		present, err := p.cluster.CachedOrNil(ctx, v1.ObjectReference{Kind: kind, Namespace: p.namespace, Name: name})
		if err != nil {
			return 0, err
		}
		if present != nil && p.isTracked(object{kind, present}) {
			// It came during this pass.
			continue
		}
		if known.Gone.IsZero() {
			known.Gone = time.Now().UTC().Truncate(time.Second)
		}
		left := keepDeletedFor - time.Since(known.Gone)
		if p.state.Objects[id] = known; present != nil || left <= 0 {
			delete(p.state.Objects, id)
		} else if next == 0 || left < next {
			next = left
		}
	}
	return next, nil
}
