package schedcore_test

import (
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// newStarvedCluster returns a node filled by hog with containers 1 to 4, of
// which 2 is the least urgent, and a second queue that has just asked for two.
func newStarvedCluster(t *testing.T, starved schedcore.QueueConfig) (*cluster, *schedcore.Node, *schedcore.App) {
	c := newCluster(t, fillNodes, func(c *schedcore.Config) { c.Preemption.Enabled = true })
	c.setQueues(queues{"root.starved": starved})
	n, hog := c.addNode("node", "rack", 4), c.submit("hog", "hog")
	for _, priority := range []int{1, 9, 1, 1} {
		c.ask(hog, schedcore.Request{Priority: priority, Count: 1})
		c.heartbeat(n)
	}
	c.submit("starved", "starved", want(2))
	c.Update()
	return c, n, hog
}

func (c *cluster) updateAfter(wait time.Duration) {
	c.now += wait
	c.Update()
}

func idsOf(containers []*schedcore.Container) (list ids) {
	for _, c := range containers {
		list = append(list, c.ID)
	}
	return list
}

func TestPreemptionWarnsThenKillsAndRestoresTheAsk(t *testing.T) {
	c, n, hog := newStarvedCluster(t, schedcore.QueueConfig{FairShareTimeout: new(10 * time.Second)})
	c.updateAfter(10 * time.Second)
	equal(t, "warned within the timeout", idsOf(c.pull(hog, 0).Preempting), nil)
	c.updateAfter(5 * time.Second)
	equal(t, "warned", idsOf(c.pull(hog, 1).Preempting), ids{2, 4})
	c.updateAfter(15 * time.Second)
	equal(t, "usage within the grace period", hog.Usage(), slots(4))
	c.updateAfter(5 * time.Second)
	equal(t, "cause", c.pull(hog, 2).Finished[0].Cause, schedcore.Preempted)

	reply := c.heartbeat(n)
	equal(t, "killed", reply.Kill, ids{2, 4})
	equal(t, "assigned", owners(reply.Assigned), []string{"starved", "starved"})
	equal(t, "asked again", owners(c.heartbeat(c.addNode("new", "rack", 4)).Assigned), []string{"hog", "hog"})
}

func TestAQueueBelowItsMinimumClaimsOnlyThat(t *testing.T) {
	c, _, hog := newStarvedCluster(t, schedcore.QueueConfig{Weight: new(0.0), Min: slots(1), MinShareTimeout: new(time.Second)})
	c.updateAfter(5 * time.Second)
	equal(t, "claim", c.queue("root.starved").PreemptionClaim, 1024)
	equal(t, "warned", idsOf(c.pull(hog, 0).Preempting), ids{2})
	equal(t, "the victim's share", c.queue("root.hog").FairShare[schedcore.Memory], 3072)
}

func TestAWarningLapsesWhenTheClusterHasRoom(t *testing.T) {
	c, _, hog := newStarvedCluster(t, schedcore.QueueConfig{FairShareTimeout: new(time.Second)})
	c.updateAfter(5 * time.Second)
	equal(t, "warned", len(c.pull(hog, 0).Preempting), 2)
	c.addNode("new", "rack", 4)
	c.updateAfter(time.Minute)
	equal(t, "usage", hog.Usage(), slots(4))
}

func TestPreemptionStopsAtTheVictimsFairShare(t *testing.T) {
	c, _, hog := newStarvedCluster(t, schedcore.QueueConfig{})
	c.setQueues(queues{"root.hog": {Min: slots(3)}, "root.starved": {Min: slots(2), MinShareTimeout: new(time.Second)}})
	c.updateAfter(5 * time.Second)
	equal(t, "claim", c.queue("root.starved").PreemptionClaim, 2048)
	equal(t, "warned", idsOf(c.pull(hog, 0).Preempting), ids{2})
}
