package schedcore_test

import (
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// newTimedCluster returns a cluster whose clock advances by *tick on each read.
func newTimedCluster(t *testing.T, tick *time.Duration) *cluster {
	var now time.Duration
	clock := func() time.Duration { now += *tick; return now }
	return newClusterOn(t, clock, fillNodes, func(c *schedcore.Config) { c.Preemption.Enabled, c.Preemption.Interval = true, 0 })
}

func TestDurations(t *testing.T) {
	var tick time.Duration
	c := newTimedCluster(t, &tick)
	n := c.addNode("node", "rack", 1)
	for _, tick = range []time.Duration{20, 10, 30} {
		c.heartbeat(n)
		c.Update()
	}
	for _, op := range []schedcore.Op{schedcore.OpHeartbeat, schedcore.OpUpdate, schedcore.OpPreempt} {
		timing := c.Durations()[op]
		equal(t, string(op), []time.Duration{timing.Min, timing.Mean(), timing.Max, timing.StdDev()}, []time.Duration{10, 20, 30, 10})
	}
	c.ResetDurations()
	equal(t, "after a reset", c.Durations()[schedcore.OpUpdate], schedcore.Timing{})
}

func TestAssignAndCompleteAreTimedApart(t *testing.T) {
	c := newTimedCluster(t, new(time.Second))
	n := c.addNode("node", "rack", 4)
	c.submit("a", "q", want(3))
	c.heartbeat(n)
	c.heartbeat(n, schedcore.Exit{Container: 1}, schedcore.Exit{Container: 2})
	equal(t, "assigning", c.Durations()[schedcore.OpAssign].Total, 3*time.Second)
	equal(t, "completing", c.Durations()[schedcore.OpComplete].Total, 2*time.Second)
}
