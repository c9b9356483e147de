package gke

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

type listWatcher[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// follow hands the state of each selected object to set, now and at each change, until ctx ends.
// The informer lists again whenever its watch has expired or broken.
func follow[T, L runtime.Object, S metav1.ObjectMetaAccessor](
	ctx context.Context,
	client listWatcher[L],
	selection metav1.ListOptions,
	kind T,
	read func(T) S,
	set func(state S, exists bool),
	listed func(),
) {
	selected := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = selection.LabelSelector, selection.FieldSelector
		return options
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, selected(options))
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return client.Watch(ctx, selected(options))
			},
		},
		ObjectType: kind,
		Transform: func(object any) (any, error) {
			if whole, ok := object.(T); ok {
				return read(whole), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(state any) { set(state.(S), true) },
			UpdateFunc: func(_, state any) { set(state.(S), true) },
			DeleteFunc: func(state any) {
				if missed, ok := state.(cache.DeletedFinalStateUnknown); ok {
					state = missed.Obj
				}
				if last, ok := state.(S); ok {
					set(last, false)
				}
			},
		},
	})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		informer.RunWithContext(ctx)
	}()
	select {
	case <-informer.HasSyncedChecker().Done():
		listed()
	case <-ctx.Done():
	}
	<-stopped
}
