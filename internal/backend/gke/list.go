package gke

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// pageTimeout bounds the wait for each page, so that a long list may take longer and a dead cluster may not.
const pageTimeout = 15 * time.Second

// listEach visits the selected objects, reading them a page at a time.
func listEach[T, L runtime.Object](
	ctx context.Context, client listWatcher[L], selection metav1.ListOptions, visit func(T),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		options.TimeoutSeconds = new(int64(pageTimeout.Seconds()))
		return client.List(ctx, options)
	})
	pages.PageBufferSize = 1
	return pages.EachListItem(ctx, selection, func(object runtime.Object) error {
		visit(object.(T))
		return nil
	})
}
