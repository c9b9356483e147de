package api_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/chutejobs/chute/api"
)

// The JSON form of a request can be saved as a job file, or published to the requests topic.
func ExampleRequest() {
	message, err := json.Marshal(api.Request{
		Name:      "align",
		Image:     "alpine",
		Resources: api.Resources{CPU: 500, Memory: 4 << 30},
		Timeout:   api.Duration(90 * time.Minute),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(message))
	// Output: {"name":"align","image":"alpine","resources":{"cpu":"0.5","memory":"4Gi"},"timeout":"1h30m0s"}
}

// A job's id follows from its name and key, so it is known before the request is sent.
func ExampleJobID() {
	fmt.Println(api.JobID("align", "s42"))
	// Output: align-59e63851ea5875a0
}

// Each line of `chute events -o json` is an Event.
func ExampleEvent() {
	const line = `{"specversion": "1.0", "type": "chute.job.v1.failed",
		"data": {"name": "align", "state": "Failed", "reason": "OutOfMemory"}}`
	var event api.Event
	if err := json.Unmarshal([]byte(line), &event); err != nil {
		log.Fatal(err)
	}
	fmt.Println(event.Job.Name, event.Job.State, event.Job.Reason)
	// Output: align Failed OutOfMemory
}

func ExampleParseLocation() {
	at, err := api.ParseLocation("gs://acme-out/s42/reads.bam")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(at.Folder(), at.Base())
	// Output: gs://acme-out/s42/ reads.bam
}
