// Command lifecycle makes every call on jobs from a program that, like a user's, has no driver.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	c := must(client.New(ctx, client.WithDevDir(os.Args[1])))
	await := func(id string, reason api.Reason) api.Job {
		for range time.Tick(20 * time.Millisecond) {
			if job := must(c.Get(ctx, id)); job.Reason == reason {
				return job
			}
		}
		return api.Job{}
	}
	array := must(c.Submit(ctx, api.Request{Image: "alpine", Script: "sleep 600", Array: &api.Array{Count: 1}}))
	fmt.Println("array:", await(array, api.ReasonStarted).State)
	second := must(c.Submit(ctx, api.Request{Image: "alpine", Script: "true"}))
	fmt.Println("second:", await(second, api.ReasonInLine).Message)
	fmt.Println("listed:", len(must(c.List(ctx, client.Filter{}))))
	for _, id := range []string{second, array} {
		fmt.Println("cancel:", c.Cancel(ctx, id), must(c.Wait(ctx, id)).State)
	}
	fmt.Println("retry:", must(c.Wait(ctx, must(c.Retry(ctx, second)))).State)
}
