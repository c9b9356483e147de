// Command go-subscriber prints a line for each job that ends.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/client"
)

func main() {
	ctx := context.Background()
	chute, err := client.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	events, err := chute.Subscribe(ctx, "go")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	log.Fatal(events.Receive(ctx, func(_ context.Context, e api.Event) error {
		// Store e.ID with what you do here, and skip an event whose ID you have.
		fmt.Printf("%s %s: %s (event %s)\n", e.Job.ID, e.Job.State, e.Job.Message, e.ID)
		return nil
	}))
}
