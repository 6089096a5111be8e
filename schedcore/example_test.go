package schedcore_test

import (
	"fmt"
	"log"

	"github.com/patchbench/patchbench/schedcore"
)

// Two teams want the whole of one node, and get it three to one by weight.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	config := schedcore.DefaultConfig()
	config.AssignMultiple, config.DynamicMaxAssign = true, false
	s, err := schedcore.New(schedcore.SystemClock(), config)
	must(err)
	must(s.SetAllocations(schedcore.Allocations{Queues: map[string]schedcore.QueueConfig{
		"root.prod": {Weight: new(3.0)},
	}}))
	node, err := s.AddNode(schedcore.NodeSpec{Name: "node1", Capacity: schedcore.Resource{8192, 8}})
	must(err)
	for _, team := range []string{"prod", "research"} {
		app, err := s.Submit(schedcore.AppSpec{Name: team + "-job", Queue: team})
		must(err)
		must(app.Ask(schedcore.Request{Size: schedcore.Resource{1024, 1}, Count: 100}))
	}

	s.Update()
	_, err = node.Heartbeat()
	must(err)

	for _, name := range []string{"prod-job", "research-job"} {
		reply, err := s.App(name).Pull(0)
		must(err)
		fmt.Println(name, "got", len(reply.Allocated), "containers")
	}
	// Output:
	// prod-job got 6 containers
	// research-job got 2 containers
}
