package targets

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/plaintext"
)

const (
	commitTimeout = 20 * time.Second
	// noObjectsVersion is etcd's revision before its first write. An apply that names it conflicts with any object, but can still create one.
	noObjectsVersion = "1"
	strictValidation = metav1.FieldValidationStrict
)

// ErrDeletedOnly means that Recreate has deleted the target, and could not create it again.
var ErrDeletedOnly = errors.New("it has been deleted to be created again")

var (
	errFinalizers = errors.New("a finalizer still holds it")
	saysImmutable = regexp.MustCompile(`(?i)immutable|(may|can|must) ?not (be )?(change|modif|update)`)
)

// Commit makes a change that Writes, through a client for the target's kind and namespace, and gives the object that is then stored.
// Its errors are the API server's, which may quote values.
func Commit(ctx context.Context, client dynamic.ResourceInterface, change Change) (*unstructured.Unstructured, error) {
	// A shutdown must neither leave a target deleted nor lose the answer to a write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	switch change.Action {
	case Create:
		return change.create(ctx, client)
	case Delete:
		return nil, remove(ctx, client, change.live)
	case Recreate:
		return change.recreate(ctx, client)
	}
	return change.update(ctx, client)
}

// RefusedAsImmutable reports whether an update failed only for fields that cannot change.
// An admission policy that forbids the update names no field, and deleting the object would go round it.
func (c Change) RefusedAsImmutable(err error) bool {
	var refusal apierrors.APIStatus
	if c.Action != Update || !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return false
	}
	return slices.ContainsFunc(refusal.Status().Details.Causes, func(cause metav1.StatusCause) bool {
		path, err := fieldpath.Parse(cause.Field)
		// The message starts with the value, which could say anything.
		message := cause.Message[strings.LastIndex(cause.Message, `": `)+1:]
		return cause.Field != "" && saysImmutable.MatchString(message) || err == nil && schemas.TraitsOf(schemaAt(c.schema, path)).Immutable
	})
}

func (c Change) create(ctx context.Context, client dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
	if isKeyValue(c.body) {
		return client.Create(ctx, c.body, metav1.CreateOptions{FieldManager: c.manager, FieldValidation: strictValidation})
	}
	// Unlike a create, an apply does not make us the manager of the defaults.
	body := c.body.DeepCopy()
	body.SetResourceVersion(noObjectsVersion)
	return client.Patch(ctx, body.GetName(), types.ApplyPatchType, plaintext.JSONForYAML(canonical(body.Object)), metav1.PatchOptions{FieldManager: c.manager, FieldValidation: strictValidation})
}

// update fails with a conflict if the object has changed since it was judged.
func (c Change) update(ctx context.Context, client dynamic.ResourceInterface, dryRun ...string) (*unstructured.Unstructured, error) {
	if isKeyValue(c.body) {
		return client.Update(ctx, c.body, metav1.UpdateOptions{FieldManager: c.manager, FieldValidation: strictValidation, DryRun: dryRun})
	}
	// Whole top-level fields, since a step into a list that has changed would fail as an invalid object, and not as a conflict to retry.
	// The server tests the resourceVersion and UID in the metadata.
	fields := content(c.body)
	fields["metadata"] = c.body.Object["metadata"]
	var steps []jsonpatch.Operation
	pointer := strings.NewReplacer("~", "~0", "/", "~1")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		steps = append(steps, jsonpatch.NewOperation("add", "/"+pointer.Replace(name), fields[name]))
	}
	for name := range content(c.live) {
		if _, stays := fields[name]; !stays {
			steps = append(steps, jsonpatch.NewOperation("remove", "/"+pointer.Replace(name), nil))
		}
	}
	return client.Patch(ctx, c.body.GetName(), types.JSONPatchType, canonical(steps), metav1.PatchOptions{FieldManager: c.manager, FieldValidation: strictValidation, DryRun: dryRun})
}

func (c Change) recreate(ctx context.Context, client dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
	if !c.refused {
		// The API server may store the new content as the old, as it does 1000m for 1.
		switch preview, err := c.update(ctx, client, metav1.DryRunAll); {
		case err == nil && sameJSON(content(preview), content(c.live)):
			return c.update(ctx, client)
		case apierrors.IsConflict(err):
			return nil, err
		}
	}
	// Only a create shows whether the object is valid without the rules on changes. The name is the last thing that it checks.
	options := metav1.CreateOptions{FieldManager: c.manager, FieldValidation: strictValidation, DryRun: []string{metav1.DryRunAll}}
	if _, err := client.Create(ctx, c.replacement, options); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}

	if err := remove(ctx, client, c.live); err != nil {
		return nil, err
	}
	if len(c.live.GetFinalizers()) > 0 {
		return nil, errors.Join(ErrDeletedOnly, errFinalizers)
	}
	options.DryRun = nil
	stored, err := client.Create(ctx, c.replacement, options)
	if err != nil {
		return nil, errors.Join(ErrDeletedOnly, err)
	}
	return c.restoreManagers(ctx, client, stored), nil
}

// restoreManagers gives the fields of others back to them, since a create makes us the manager of all.
// If that fails, the Record still tells whose they are.
func (c Change) restoreManagers(ctx context.Context, client dynamic.ResourceInterface, stored *unstructured.Unstructured) *unstructured.Unstructured {
	if !slices.ContainsFunc(managersOf(c.live), func(manager manager) bool { return manager.name != c.manager }) {
		return stored
	}
	c.body = stored.DeepCopy()
	c.body.SetManagedFields(c.live.GetManagedFields())
	c.live = stored
	if restored, err := c.update(ctx, client); err == nil {
		return restored
	}
	return stored
}

func remove(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	// The version too: since it was judged, the object may have got another owner.
	judged := &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	err := client.Delete(ctx, live.GetName(), metav1.DeleteOptions{Preconditions: judged, PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
