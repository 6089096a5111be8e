package schedcore_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/schedcore"
)

type queues = map[string]schedcore.QueueConfig

func owners(containers []*schedcore.Container) (names []string) {
	for _, c := range containers {
		names = append(names, c.App.Name())
	}
	return names
}

func TestFairOrder(t *testing.T) {
	member := func(usage, minimum, demand int, weight float64) schedcore.Member {
		return schedcore.Member{Usage: slots(usage), Min: slots(minimum), Demand: slots(demand), Weight: weight}
	}
	for name, pair := range map[string][2]schedcore.Member{
		"no demand is last":            {member(9, 0, 9, 1), member(0, 0, 0, 1)},
		"needy first":                  {member(3, 4, 9, 1), member(0, 0, 9, 1)},
		"met demand is not needy":      {member(1, 0, 9, 1), member(2, 4, 2, 1)},
		"needy by part of the minimum": {member(2, 8, 9, 1), member(1, 2, 9, 9)},
		"equally needy by weight":      {member(1, 2, 9, 2), member(1, 2, 9, 1)},
		"usage by weight":              {member(3, 0, 9, 2), member(2, 0, 9, 1)},
		"no weight is last":            {member(8, 0, 9, 1), member(0, 0, 9, 0)},
		"both weightless by usage":     {member(1, 0, 9, 0), member(2, 0, 9, 0)},
	} {
		if !schedcore.Fair.Before(pair[0], pair[1], nil) || schedcore.Fair.Before(pair[1], pair[0], nil) {
			t.Errorf("%s: wrong order", name)
		}
	}
}

func TestEachOfferGoesToTheApplicationThatHasLeast(t *testing.T) {
	c := newCluster(t)
	r := rand.New(rand.NewPCG(2, 0))
	nodes := []*schedcore.Node{c.addNode("open", "rack", 4000), c.addNode("shunned", "rack", 4000)}
	var apps []*schedcore.App
	for i := range 40 {
		apps = append(apps, c.submit(fmt.Sprint("app", i), "q", schedcore.Request{Size: slots(1 + i%3), Count: 1000}))
		if i%2 == 1 {
			apps[i].SetBlacklist("shunned")
		}
	}
	c.Update()
	for step := range 1000 {
		n := nodes[r.IntN(2)]
		var least *schedcore.App
		for i, a := range apps {
			if live := a.Containers(); len(live) > 0 && r.IntN(60) == 0 {
				a.Release(live[0].ID)
			}
			if (n == nodes[0] || i%2 == 0) && (least == nil || a.Usage()[0] < least.Usage()[0]) {
				least = a
			}
		}
		equal(t, fmt.Sprint("offer ", step), owners(c.heartbeat(n).Assigned), []string{least.Name()})
	}
}

func TestANewWeightCountsAtOnce(t *testing.T) {
	c := newCluster(t)
	n := c.addNode("node", "rack", 8)
	c.submit("a", "a", want(9))
	c.submit("b", "b", want(9))
	c.Update()
	c.heartbeat(n)
	c.heartbeat(n)
	c.setQueues(queues{"root.b": {Weight: new(2.0)}})
	equal(t, "served", owners(c.heartbeat(n).Assigned), []string{"b"})
}

func TestFIFOServesByPriorityThenAge(t *testing.T) {
	c := newCluster(t, fillNodes)
	c.setQueues(queues{"root.q": {Policy: schedcore.FIFO}})
	n := c.addNode("node", "rack", 4)
	for i, priority := range []int{0, -1, 5, 0} {
		c.submitSpec(schedcore.AppSpec{Name: fmt.Sprint(i), Queue: "q", Priority: priority, Unmanaged: true}, want(1))
	}
	c.Update()
	equal(t, "order", owners(c.heartbeat(n).Assigned), []string{"2", "0", "3", "1"})
	equal(t, "the oldest's share", c.App("0").FairShare()[schedcore.Memory], 4096)
	equal(t, "another's share", c.App("2").FairShare()[schedcore.Memory], 0)
}

func TestNamedDimensions(t *testing.T) {
	c := newCluster(t, fillNodes, func(c *schedcore.Config) { c.Dimensions = schedcore.NewDimensions("gpu") })
	c.setQueues(queues{"root": {Policy: schedcore.DRF}})
	plain := c.addNode("plain", "rack", 8)
	fitted, err := c.AddNode(schedcore.NodeSpec{Name: "fitted", Capacity: schedcore.Resource{8192, 8, 2}})
	c.check(err)
	training := c.submit("training", "ml", schedcore.Request{Size: schedcore.Resource{2048, 1, 1}, Count: 3})
	c.Update()
	equal(t, "on the node without", len(c.heartbeat(plain).Assigned), 0)
	equal(t, "on the node with", len(c.heartbeat(fitted).Assigned), 2)
	equal(t, "usage", training.Usage(), schedcore.Resource{4096, 2, 2})
	equal(t, "share", c.queue("root.ml").FairShare, schedcore.Resource{16384, 16, 2})
}

func TestSizesAreNormalizedAndDemandSaturates(t *testing.T) {
	c := newCluster(t, fillNodes)
	n := c.addNode("node", "rack", 20)
	a := c.submit("a", "q")
	for i, size := range []schedcore.Resource{nil, {1025, 2}, {math.MaxInt64, 99}} {
		c.ask(a, schedcore.Request{Priority: i, Size: size, Count: 1})
	}
	c.heartbeat(n)
	equal(t, "usage", a.Usage(), schedcore.Resource{1024 + 2048 + 8192, 1 + 2 + 4})
	c.ask(a, want(math.MaxInt))
	c.Update()
	equal(t, "demand", c.queue("root").Demand[schedcore.Memory], schedcore.Unbounded)
}

func TestDemandIsUsagePlusAsksUpToTheMaximum(t *testing.T) {
	c := newCluster(t)
	c.setQueues(queues{"root.capped": {Max: slots(2)}})
	c.recover(c.submit("a", "open", want(2), schedcore.Request{Priority: 1, Size: slots(3), Count: 2}), c.addNode("node", "rack", 1))
	c.submit("b", "capped", want(5))
	c.Update()
	equal(t, "open", c.queue("root.open").Demand, slots(9))
	equal(t, "root", c.queue("root").Demand, slots(11))
}

func TestDelaySchedulingWidensOneStepAtATime(t *testing.T) {
	c := newCluster(t, func(c *schedcore.Config) { c.NodeDelay, c.RackDelay = 0.5, 1 })
	c.addNode("wanted", "near", 8)
	neighbour, stranger := c.addNode("neighbour", "near", 8), c.addNode("stranger", "far", 8)
	c.addNode("other", "far", 8)
	a := c.submit("a", "q", want(2))
	c.ask(a, schedcore.Request{At: "wanted", Count: 2}, schedcore.Request{At: "near", Count: 2})
	offersUntilTaken := func(n *schedcore.Node) (offers int) {
		for offers = 1; offers < 20 && len(c.heartbeat(n).Assigned) == 0; offers++ {
		}
		return offers
	}
	equal(t, "offers in the rack", offersUntilTaken(neighbour), 3)
	equal(t, "offers elsewhere", offersUntilTaken(stranger), 5)
	equal(t, "first", a.Containers()[0].Locality, schedcore.RackLocal)
	equal(t, "second", a.Containers()[1].Locality, schedcore.OffSwitch)
}

func TestBlacklistCoversNodesAndRacks(t *testing.T) {
	c := newCluster(t)
	n := c.addNode("node", "rack", 8)
	a := c.submit("a", "q", want(1))
	for _, place := range []string{"node", "rack"} {
		a.SetBlacklist(place)
		equal(t, "assigned despite "+place, len(c.heartbeat(n).Assigned), 0)
	}
	a.SetBlacklist()
	equal(t, "assigned", len(c.heartbeat(n).Assigned), 1)
}

func TestOnlyLargeStarvedAsksReserveAndOnFewNodes(t *testing.T) {
	c := newCluster(t, fillNodes)
	nodes := []*schedcore.Node{c.addNode("n1", "rack", 4), c.addNode("n2", "rack", 4)}
	small := c.submit("small", "small", want(100))
	sweep := func() {
		for _, n := range nodes {
			c.heartbeat(n)
		}
	}
	sweep()
	large := c.submit("large", "large", schedcore.Request{Size: slots(2), Count: 2})
	sweep()
	equal(t, "reserved before it has a share", large.Reserved(), slots(0))
	c.Update()
	sweep()
	equal(t, "reserved on one node only", large.Reserved(), slots(2))
	equal(t, "reserved for small containers", small.Reserved(), slots(0))

	endOne := func() []string {
		return owners(c.heartbeat(nodes[0], schedcore.Exit{Container: nodes[0].Containers()[0].ID}).Assigned)
	}
	equal(t, "the first gap is kept", endOne(), nil)
	equal(t, "the second completes it", endOne(), []string{"large"})
}

func TestANodeIsNotHeldForWhatItCanNeverFit(t *testing.T) {
	c := newCluster(t, fillNodes)
	n := c.addNode("node", "rack", 2)
	large := c.submit("large", "a", schedcore.Request{Size: slots(2), Count: 1}, schedcore.Request{At: "rack", Size: slots(4), Count: 1})
	c.submit("small", "b", want(1))
	c.Update()
	equal(t, "assigned", owners(c.heartbeat(n).Assigned), []string{"small"})
	equal(t, "reserved", large.Reserved(), slots(0))
}

func TestMastersTakeHalfAQueueAtMost(t *testing.T) {
	c := newCluster(t, fillNodes)
	n := c.addNode("node", "rack", 4)
	for _, name := range []string{"a", "b", "c"} {
		c.submitSpec(schedcore.AppSpec{Name: name, Queue: "q"}, want(1))
	}
	c.Update()
	assigned := c.heartbeat(n).Assigned
	equal(t, "started", owners(assigned), []string{"a", "b"})
	equal(t, "all masters", slices.ContainsFunc(assigned, func(c *schedcore.Container) bool { return !c.Master }), false)
	c.App("a").Finish()
	equal(t, "started next", owners(c.heartbeat(n).Assigned), []string{"c"})
}

func TestAQueueAboveItsMaximumGetsNothing(t *testing.T) {
	c := newCluster(t, fillNodes)
	c.setQueues(queues{"root.p": {Parent: true, Max: slots(2)}})
	a := c.submit("a", "p.q", want(8))
	c.heartbeat(c.addNode("node", "rack", 8))
	equal(t, "usage, with the one container that may overshoot", a.Usage(), slots(3))
}

func TestHeadroom(t *testing.T) {
	c := newCluster(t)
	c.setQueues(queues{"root.a": {Max: schedcore.Resource{8192, 3}}})
	a := c.submit("a", "a")
	c.submit("b", "b")
	c.recover(a, c.addNode("node", "rack", 8))
	c.Update()
	equal(t, "memory by share, cores by maximum", a.Headroom(), schedcore.Resource{3072, 2})
}
