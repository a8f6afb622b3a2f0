package rollout

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// summary is all that a watch keeps of a workload, so that memory does not grow with pod templates.
type summary struct {
	metav1.ObjectMeta
	subscription
	subject *corev1.ObjectReference
	// pauseEnds is zero unless it has the annotation of a pause.
	pauseEnds time.Time
}

func summarize(item any) (any, error) {
	if done, isDone := item.(*summary); isDone {
		return done, nil
	}
	w, err := asWorkload(item)
	if err != nil {
		return nil, err
	}
	return &summary{
		ObjectMeta:   metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, ResourceVersion: w.ResourceVersion},
		subscription: subscriptionOf(w), subject: w.subject(), pauseEnds: pauseEnd(w),
	}, nil
}

// onSummary calls changed with nil before for a workload that came, and nil after for one that went.
func onSummary(changed func(before, after *summary, initial bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(after any, initial bool) { changed(nil, after.(*summary), initial) },
		UpdateFunc: func(before, after any) { changed(before.(*summary), after.(*summary), false) },
		DeleteFunc: func(before any) {
			if missed, wasMissed := before.(toolscache.DeletedFinalStateUnknown); wasMissed {
				before = missed.Obj
			}
			if known, isKnown := before.(*summary); isKnown {
				changed(known, nil, false)
			}
		},
	}
}

// workloadWatches are by kind. They are not in the shared cache, which keeps whole objects and waits for every kind.
type workloadWatches map[string]toolscache.SharedInformer

func (r *reconciler) watchWorkloads() (workloadWatches, error) {
	watches := workloadWatches{}
	for _, kind := range append([]string{argoKind}, appsKinds...) {
		source := &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return r.workloads.page(ctx, kind, r.cluster.Namespace, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return r.workloads.watch(ctx, kind, r.cluster.Namespace, options)
			},
		}
		if kind == argoKind {
			source = r.optional(source)
		}
		informer := toolscache.NewSharedIndexInformerWithOptions(source, nil, toolscache.SharedIndexInformerOptions{ObjectDescription: kind})
		run := manager.RunnableFunc(func(ctx context.Context) error {
			informer.RunWithContext(ctx)
			return nil
		})
		if err := errors.Join(informer.SetTransform(summarize), r.cluster.Add(run)); err != nil {
			return nil, err
		}
		watches[kind] = informer
	}
	return watches, nil
}

// optional shows Argo Rollouts as an empty list for as long as their CRD or the right to list them is missing.
func (r *reconciler) optional(source *toolscache.ListWatch) *toolscache.ListWatch {
	var missing atomic.Bool
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if apierrors.IsForbidden(err) {
				r.cluster.GetLogger().Error(err, "no Argo Rollout is restarted until they may be listed")
			}
			if missing.Store(apierrors.IsNotFound(err) || apierrors.IsForbidden(err)); missing.Load() {
				return &unstructured.UnstructuredList{}, nil
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if !missing.Swap(false) {
				return source.WatchWithContext(ctx, options)
			}
			// It asks, since under --namespace CRDs cannot be watched. The poll ends early only with the controller.
			_ = wait.PollUntilContextCancel(ctx, longestWait*r.options.Quiet, false, func(ctx context.Context) (bool, error) {
				_, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
				return err == nil, nil
			})
			return nil, apierrors.NewResourceExpired("the kind has to be listed again")
		},
	}
}
