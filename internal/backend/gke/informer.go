package gke

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

type listWatcher[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// listWatch narrows a typed client to the selected objects.
func listWatch[L runtime.Object](client listWatcher[L], selection metav1.ListOptions) cache.ListerWatcher {
	selected := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = selection.LabelSelector, selection.FieldSelector
		return options
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, selected(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, selected(options))
		},
	}
}

// objectState is what an informer stores in place of a whole object.
type objectState interface {
	metav1.ObjectMetaAccessor
	// indexKey is the key under which the state is found. An empty one leaves it out of the index.
	indexKey() string
}

const indexName = "key"

// informer is client-go's, with one index and typed reads. It lists again whenever its watch has expired or broken.
type informer[S objectState] struct {
	cache.Controller
	states cache.Indexer
}

// newInformer stores what read makes of each object, and then calls changed if that differs from before.
func newInformer[T runtime.Object, S objectState](
	source cache.ListerWatcher, kind T, read func(T) S, changed func(state S, deleted bool),
) *informer[S] {
	store, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    kind,
		Indexers:      cache.Indexers{indexName: indexKeysOf},
		Transform: func(object any) (any, error) {
			if whole, ok := object.(T); ok {
				return read(whole), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(state any) { changed(state.(S), false) },
			UpdateFunc: func(old, state any) {
				if !reflect.DeepEqual(old, state) {
					changed(state.(S), false)
				}
			},
			DeleteFunc: func(state any) {
				if missed, ok := state.(cache.DeletedFinalStateUnknown); ok {
					state = missed.Obj
				}
				if last, ok := state.(S); ok {
					changed(last, true)
				}
			},
		},
	})
	return &informer[S]{Controller: controller, states: store.(cache.Indexer)}
}

func indexKeysOf(state any) ([]string, error) {
	if key := state.(objectState).indexKey(); key != "" {
		return []string{key}, nil
	}
	return nil, nil
}

// awaitList waits until the first list is stored. It returns false if ctx ends first.
func (i *informer[S]) awaitList(ctx context.Context) bool {
	select {
	case <-i.HasSyncedChecker().Done():
		return true
	case <-ctx.Done():
		return false
	}
}

func (i *informer[S]) get(name string) (state S, found bool) {
	stored, _, _ := i.states.GetByKey(name) // A store in memory cannot fail.
	state, found = stored.(S)
	return state, found
}

func (i *informer[S]) indexKeys() []string { return i.states.ListIndexFuncValues(indexName) }

// under returns the states that have an index key. They are shared, and must not be changed.
func (i *informer[S]) under(key string) []S {
	stored, _ := i.states.ByIndex(indexName, key) // It fails only for an unknown index.
	states := make([]S, len(stored))
	for n, state := range stored {
		states[n] = state.(S)
	}
	return states
}
