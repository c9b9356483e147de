package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/client"
)

// Run a job and wait for its end. Start `chute dev` first, or set CHUTE_PROJECT.
func Example() {
	ctx := context.Background()
	c, err := client.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	id, err := c.Submit(ctx, api.Request{Name: "align", Key: "s42", Image: "alpine", Script: "echo hi"})
	if err != nil {
		log.Panic(err)
	}
	job, err := c.Wait(ctx, id)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(job.Name, job.State)
	// Output: align Succeeded
}

// Run a job again if it has failed.
func ExampleClient_Retry() {
	ctx := context.Background()
	c, err := client.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	id, err := c.Submit(ctx, api.Request{Name: "flaky", Image: "alpine", Script: "exit 3"})
	if err != nil {
		log.Panic(err)
	}
	job, err := c.Wait(ctx, id)
	if err != nil {
		log.Panic(err)
	}
	if job.State == api.Failed {
		again, err := c.Retry(ctx, id)
		fmt.Println(job.Reason, *job.ExitCode, again != id, err)
	}
	// Output: ExitCode 3 true <nil>
}

// Hear of a job's end through a temporary subscription.
func ExampleClient_Subscribe() {
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	defer stop()
	c, err := client.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	events, err := c.Subscribe(ctx, "")
	if err != nil {
		log.Panic(err)
	}
	defer events.Close()

	id, err := c.Submit(ctx, api.Request{Name: "report", Image: "alpine", Script: "true"})
	if err != nil {
		log.Panic(err)
	}
	err = events.Receive(ctx, func(_ context.Context, event api.Event) error {
		if event.Job.ID == id {
			fmt.Println(event.Type)
			stop()
		}
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: chute.job.v1.succeeded
}
