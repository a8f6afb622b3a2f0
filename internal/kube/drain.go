package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// drained makes watches that discard their last events once stopped. controller-runtime passes a watch of metadata through watch.Filter,
// whose goroutine would otherwise wait for ever to deliver one, and so leak whenever a connection breaks.
func drained(start toolscache.WatchFuncWithContext) toolscache.WatchFuncWithContext {
	return func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		started, err := start(ctx, options)
		if err != nil {
			return nil, err
		}
		return drainedWatch{started}, nil
	}
}

type drainedWatch struct{ watch.Interface }

func (w drainedWatch) Stop() {
	w.Interface.Stop()
	go func() {
		for open := true; open; {
			_, open = <-w.ResultChan()
		}
	}()
}
