package schedcore_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// A cluster is a scheduler whose calls fail the test on error.
type cluster struct {
	*schedcore.Scheduler
	tb          testing.TB
	now         time.Duration
	config      schedcore.Config
	allocations schedcore.Allocations
}

// newCluster returns a cluster whose clock reads its field now.
func newCluster(tb testing.TB, adjust ...func(*schedcore.Config)) *cluster {
	return newClusterOn(tb, nil, adjust...)
}

func newClusterOn(tb testing.TB, clock schedcore.Clock, adjust ...func(*schedcore.Config)) *cluster {
	c := &cluster{tb: tb, config: schedcore.DefaultConfig()}
	if clock == nil {
		clock = func() time.Duration { return c.now }
	}
	for _, change := range adjust {
		change(&c.config)
	}
	var err error
	c.Scheduler, err = schedcore.New(clock, c.config)
	c.check(err)
	return c
}

// fillNodes lets one heartbeat fill a node.
func fillNodes(c *schedcore.Config) { c.AssignMultiple, c.DynamicMaxAssign = true, false }

// slots returns n GB and n cores.
func slots(n int) schedcore.Resource { return schedcore.Resource{1024 * int64(n), int64(n)} }

// want asks for count containers of one slot.
func want(count int) schedcore.Request { return schedcore.Request{Size: slots(1), Count: count} }

func (c *cluster) check(err error) {
	if err != nil {
		c.tb.Helper()
		c.tb.Fatal(err)
	}
}

func (c *cluster) reconfigure() { c.check(c.SetConfig(c.config)) }
func (c *cluster) reload()      { c.check(c.SetAllocations(c.allocations)) }

func (c *cluster) setQueues(queues map[string]schedcore.QueueConfig) {
	c.allocations.Queues = queues
	c.reload()
}

func (c *cluster) addNode(name, rack string, size int) *schedcore.Node {
	n, err := c.AddNode(schedcore.NodeSpec{Name: name, Rack: rack, Capacity: slots(size)})
	c.check(err)
	return n
}

// submit adds an application that has no master.
func (c *cluster) submit(name, queue string, requests ...schedcore.Request) *schedcore.App {
	return c.submitSpec(schedcore.AppSpec{Name: name, Queue: queue, User: "user", Unmanaged: true}, requests...)
}

func (c *cluster) submitSpec(spec schedcore.AppSpec, requests ...schedcore.Request) *schedcore.App {
	a, err := c.Submit(spec)
	c.check(err)
	c.ask(a, requests...)
	return a
}

func (c *cluster) ask(a *schedcore.App, requests ...schedcore.Request) { c.check(a.Ask(requests...)) }

func (c *cluster) recover(a *schedcore.App, n *schedcore.Node) *schedcore.Container {
	container, err := a.Recover(n, 0, slots(1))
	c.check(err)
	return container
}

func (c *cluster) heartbeat(n *schedcore.Node, exits ...schedcore.Exit) schedcore.NodeReply {
	reply, err := n.Heartbeat(exits...)
	c.check(err)
	return reply
}

func (c *cluster) pull(a *schedcore.App, responseID int) schedcore.AppReply {
	reply, err := a.Pull(responseID)
	c.check(err)
	return reply
}

func (c *cluster) queue(name string) schedcore.QueueInfo {
	info, ok := c.Queue(name)
	if !ok {
		c.tb.Helper()
		c.tb.Fatalf("there is no queue %s", name)
	}
	return info
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func refused(tb testing.TB, err error, want string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		tb.Errorf("got error %v, want one with %q", err, want)
	}
}
