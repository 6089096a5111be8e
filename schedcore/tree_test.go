package schedcore_test

import (
	"math"
	"testing"

	"github.com/patchbench/patchbench/schedcore"
)

func TestPlacement(t *testing.T) {
	c := newCluster(t)
	for requested, name := range map[string]string{"default": "root.a_dot_b", "root.default": "root.default", "x.y": "root.x.y"} {
		equal(t, requested, c.submitSpec(schedcore.AppSpec{Name: requested, Queue: requested, User: "a.b"}).Queue(), name)
	}
	for requested, cause := range map[string]string{
		"": "is empty", ".x": "is empty", "x.": "is empty", "a b": "white space",
		"root": "is a parent", "x": "is a parent", "x.y.z": "root.x.y is a leaf",
	} {
		_, err := c.Submit(schedcore.AppSpec{Name: "refused", Queue: requested})
		refused(t, err, cause)
	}
	equal(t, "queues", len(c.Queues()), 5)
}

func TestHeldApplicationsStartInOrder(t *testing.T) {
	c := newCluster(t, fillNodes)
	c.setQueues(queues{"root.p": {Parent: true, MaxRunningApps: new(1)}})
	n := c.addNode("node", "rack", 8)
	first := c.submit("first", "p.x", want(1))
	c.submit("withdrawn", "p.x", want(1)).Finish()
	c.submit("second", "p.y", want(1))
	c.submit("third", "p.x", want(1))
	equal(t, "at first", owners(c.heartbeat(n).Assigned), []string{"first"})
	first.Finish()
	equal(t, "after it", owners(c.heartbeat(n).Assigned), []string{"second"})
	c.setQueues(nil)
	equal(t, "with the limit gone", owners(c.heartbeat(n).Assigned), []string{"third"})
}

func TestReloadKeepsOccupiedQueuesAndDropsEmptyOnes(t *testing.T) {
	c := newCluster(t)
	c.addNode("node", "rack", 6)
	c.setQueues(queues{"root.busy": {Weight: new(4.0)}, "root.old.leaf": {}, "root.shrunk.leaf": {}})
	c.submit("a", "busy")
	c.setQueues(queues{"root.shrunk": {}})
	var names []string
	for _, q := range c.Queues()[1:] {
		names = append(names, q.Name)
		equal(t, "steady share of "+q.Name, q.SteadyShare[schedcore.Memory], 2048)
		equal(t, q.Name+" is a leaf", q.Leaf, true)
	}
	equal(t, "queues", names, []string{"root.busy", "root.default", "root.shrunk"})
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	c := newCluster(t)
	c.addNode("node", "rack", 8)
	c.submit("a", "p.busy")
	before := c.Queues()
	for cause, bad := range map[string]queues{
		`"root.p.busy": it holds applications`: {"root.p.busy.child": {}},
		`"root.p": the fifo policy`:            {"root.p": {Policy: schedcore.FIFO}},
		`"root.default": it is always a leaf`:  {"root.default.child": {}},
		`"q": a full name starts`:              {"q": {}},
		`"root.q": weight NaN`:                 {"root.q": {Weight: new(math.NaN())}},
		`"root.q": minimum: vcores is neg`:     {"root.q": {Min: schedcore.Resource{0, -1}}},
	} {
		bad["root.fine"] = schedcore.QueueConfig{}
		refused(t, c.SetAllocations(schedcore.Allocations{Queues: bad}), cause)
		equal(t, "queues", c.Queues(), before)
	}
}

func TestBadCallsAreRefusedWhole(t *testing.T) {
	c := newCluster(t)
	n, a := c.addNode("node", "rack", 1), c.submit("a", "q")
	refused(t, a.Ask(want(1), want(-1)), `application "a": request 2: the count is negative`)
	refused(t, a.Ask(schedcore.Request{Size: schedcore.Resource{1, 1, 1}}), "3 amounts given for 2 dimensions")
	equal(t, "assigned", len(c.heartbeat(n).Assigned), 0)

	_, err := c.Submit(schedcore.AppSpec{Name: "a", Queue: "q"})
	refused(t, err, "in use")
	_, err = c.AddNode(schedcore.NodeSpec{Name: "node"})
	refused(t, err, "in use")
	_, err = c.AddNode(schedcore.NodeSpec{Name: "huge", Capacity: schedcore.Resource{schedcore.Unbounded}})
	refused(t, err, "memory-mb would overflow")
	_, err = a.Recover(n, 0, slots(2))
	refused(t, err, "does not fit")
	_, err = schedcore.New(schedcore.SystemClock(), schedcore.Config{})
	refused(t, err, "NewDimensions")
	c.config.Dimensions = schedcore.NewDimensions("gpu")
	refused(t, c.SetConfig(c.config), "cannot change")
}

func TestParseResource(t *testing.T) {
	dims := schedcore.NewDimensions("yarn.io/gpu")
	for text, expected := range map[string]schedcore.Resource{
		"2048 mb, 4 vcores":            {2048, 4, 7},
		"4VCores,2048MB":               {2048, 4, 7},
		"\n 2048.0\u00a0mb 4 vcores\n": {2048, 4, 7},
		"yarn.io/gpu=1, memory-mb = 5": {5, 7, 1},
	} {
		got, err := dims.Parse(text, 7)
		equal(t, text, err, nil)
		equal(t, text, got, expected)
	}
	for text, cause := range map[string]string{
		"": "form", "2048 mb": "form", "2 gb, 1 vcores": "form", "-1 mb, 1 vcores": "form",
		"2,048 mb, 1 vcores": "form", "50% cpu, 50% memory": "form", "1 mb, 2 mb": "twice",
		"fpga=1": "names fpga", "vcores=99999999999999999999": "too large",
	} {
		_, err := dims.Parse(text, 0)
		refused(t, err, cause)
	}
}
