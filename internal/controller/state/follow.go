package state

import (
	"context"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	// pageSize bounds the objects that are in memory at once. An informer would hold a whole list.
	pageSize        = 250
	minWatchSeconds = 300
)

// feed shows a collection's objects one at a time, and keeps none.
type feed struct {
	objects       dynamic.ResourceInterface
	selector      string
	changed, gone func(*unstructured.Unstructured)
}

// follow shows every object, then every change. It ends only with an error.
func (f feed) follow(ctx context.Context, watching signal) error {
	version, err := f.list(ctx)
	for err == nil {
		began := time.Now()
		version, err = f.watch(ctx, version, watching)
		if err == nil && !sleep(ctx, firstRetry-time.Since(began)) {
			err = ctx.Err()
		}
	}
	return err
}

func (f feed) list(ctx context.Context) (version string, err error) {
	options := metav1.ListOptions{LabelSelector: f.selector, Limit: pageSize}
	for {
		page, err := f.objects.List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			f.changed(&page.Items[i])
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// watch gives the version to go on from, once the server has closed the watch.
func (f feed) watch(ctx context.Context, version string, watching signal) (string, error) {
	changes, err := f.objects.Watch(ctx, metav1.ListOptions{
		LabelSelector: f.selector, ResourceVersion: version, AllowWatchBookmarks: true,
		TimeoutSeconds: new(minWatchSeconds + rand.Int64N(minWatchSeconds)),
	})
	if err != nil {
		return "", err
	}
	defer changes.Stop()
	watching.raise()
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		switch {
		case change.Type == watch.Error || !isObject:
			return "", apierrors.FromObject(change.Object)
		case change.Type == watch.Deleted:
			f.gone(object)
		case change.Type != watch.Bookmark:
			f.changed(object)
		}
		version = object.GetResourceVersion()
	}
	return version, ctx.Err()
}
