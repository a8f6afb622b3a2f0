package operate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	workers   = 16
	firstPoll = 25 * time.Millisecond
	lastPoll  = time.Second
)

// CheckController is the advice for an object that no controller deals with.
const CheckController = "check that Inlay's controller runs and serves this namespace, class and shard"

var (
	errNoAnswer    = errors.New("no controller answered in time")
	errInterrupted = errors.New("interrupted")
)

// Request asks the controller for something, by annotations.
type Request struct {
	// ask gives the annotations to set or, with nil, to remove. With none, nothing is written.
	ask func(object client.Object) (annotations, error)
	// answered reports whether the status is about the request, and outcome what it says.
	answered func(object client.Object) bool
	outcome  func(before, after client.Object) (string, error)
}

type annotations map[string]*string

// Result is what became of a request for one object.
type Result struct {
	Object
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

// ResultOf is a success unless there is an error.
func ResultOf(object client.Object, message string, err error) Result {
	if err != nil {
		message = err.Error()
	}
	return Result{Object(Reference(object)), err == nil, message}
}

// Send makes a request of every object and then waits for them all. It gives done each result as it comes, one at a time.
func (c *Cluster) Send(ctx context.Context, request Request, objects []client.Object, timeout time.Duration, done func(Result)) {
	var mutex sync.Mutex
	finish := func(object client.Object, message string, err error) {
		mutex.Lock()
		defer mutex.Unlock()
		done(ResultOf(object, message, err))
	}
	asked := make([]bool, len(objects))
	inParallel(objects, func(i int, object client.Object) {
		changes, err := request.ask(object)
		if err == nil && len(changes) > 0 {
			err = c.annotate(ctx, object, changes, "")
		}
		if asked[i] = err == nil; err != nil {
			finish(object, "", err)
		}
	})
	deadline := time.Now().Add(timeout)
	inParallel(objects, func(i int, object client.Object) {
		if !asked[i] {
			return
		}
		after, err := c.await(ctx, object, deadline, request.answered)
		if err != nil {
			finish(object, "", stillStands(err))
			return
		}
		message, err := request.outcome(object, after)
		finish(object, message, err)
	})
}

func inParallel(objects []client.Object, each func(int, client.Object)) {
	var group errgroup.Group
	group.SetLimit(workers)
	for i, object := range objects {
		group.Go(func() error { each(i, object); return nil })
	}
	_ = group.Wait()
}

func stillStands(err error) error {
	switch {
	case errors.Is(err, errNoAnswer):
		return fmt.Errorf("%w, and the request stands; %s", err, CheckController)
	case errors.Is(err, errInterrupted):
		return fmt.Errorf("%w, and the request stands", err)
	}
	return err
}

// annotate leaves object as it is. With a resourceVersion, it fails if the stored object has another.
func (c *Cluster) annotate(ctx context.Context, object client.Object, changes annotations, resourceVersion string) error {
	type metadata struct {
		Annotations     annotations `json:"annotations"`
		ResourceVersion string      `json:"resourceVersion,omitempty"`
	}
	return c.patch(ctx, object, types.MergePatchType, map[string]metadata{"metadata": {changes, resourceVersion}})
}

func (c *Cluster) patch(ctx context.Context, object client.Object, kind types.PatchType, patch any) error {
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Explain(c.Patch(ctx, object.DeepCopyObject().(client.Object), client.RawPatch(kind, text)), "patch", Reference(object).String())
}

// await polls, since that needs no right but get. It looks once even after the deadline, and outlasts a restart of the API server.
func (c *Cluster) await(ctx context.Context, object client.Object, deadline time.Time, answered func(client.Object) bool) (client.Object, error) {
	for pause := firstPoll; ; pause = min(pause*3/2, lastPoll) {
		current, err := c.Read(ctx, Reference(object))
		switch late := !time.Now().Before(deadline); {
		case err == nil && answered(current):
			return current, nil
		case ctx.Err() != nil:
			return nil, errInterrupted
		case err != nil && (late || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
			return nil, err
		case late:
			return nil, errNoAnswer
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

// isObserved reports whether the conditions of an ExternalSecret or PushSecret are about the object as it is.
func isObserved(object client.Object) bool {
	report := reportOf(object)
	return report.observed == report.version
}

// newValue tells when it was made, and is never the same twice.
func newValue() *string {
	return new(time.Now().UTC().Format(time.RFC3339) + "-" + rand.Text()[:6])
}
