package schedcore_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/schedcore"
)

type ids = []schedcore.ContainerID

func TestANodeForgetsOnlyWhatTheApplicationHasHeard(t *testing.T) {
	c := newCluster(t)
	n, a := c.addNode("node", "rack", 1), c.submit("a", "q", want(1))
	container := c.heartbeat(n).Assigned[0]
	equal(t, "allocated", c.pull(a, 0).Allocated, []*schedcore.Container{container})
	exit := schedcore.Exit{Container: container.ID, Code: 7}
	c.heartbeat(n, exit)

	completions := []schedcore.Completion{{Container: container, Cause: schedcore.Exited, ExitCode: 7}}
	equal(t, "delivered", c.pull(a, 1).Finished, completions)
	equal(t, "delivered again after a lost reply", c.pull(a, 1).Finished, completions)
	equal(t, "forgotten early", len(c.heartbeat(n, exit).Forget), 0)
	equal(t, "delivered once confirmed", len(c.pull(a, 2).Finished), 0)
	equal(t, "forgotten", c.heartbeat(n).Forget, ids{container.ID})

	for _, responseID := range []int{-1, 1, 4} {
		_, err := a.Pull(responseID)
		refused(t, err, "expected 3")
	}
}

func TestRestart(t *testing.T) {
	for _, keep := range []bool{true, false} {
		c := newCluster(t, fillNodes)
		n := c.addNode("node", "rack", 4)
		a := c.submitSpec(schedcore.AppSpec{Name: "a", Queue: "q", KeepContainers: keep}, want(3))
		c.heartbeat(n) // 1 is the master
		c.heartbeat(n, schedcore.Exit{Container: 2})
		c.pull(a, 0) // the attempt may fail before it reads this
		c.check(a.Restart())

		var delivered ids
		for _, done := range c.pull(a, 0).Finished {
			delivered = append(delivered, done.Container.ID)
		}
		reply := c.heartbeat(n)
		if keep {
			equal(t, "delivered", delivered, ids{1, 2})
			equal(t, "killed", reply.Kill, ids{1})
			equal(t, "forgotten", len(reply.Forget), 0)
			equal(t, "kept", a.Usage(), slots(1))
		} else {
			equal(t, "delivered", delivered, nil)
			equal(t, "killed", reply.Kill, ids{1, 3})
			equal(t, "forgotten", slices.Sorted(slices.Values(reply.Forget)), ids{1, 2, 3})
		}
	}
}

func TestALostNodeEndsItsContainers(t *testing.T) {
	c := newCluster(t)
	n, a := c.addNode("node", "rack", 2), c.submit("a", "q")
	container := c.recover(a, n)
	n.Remove()
	n.Remove()
	equal(t, "delivered", c.pull(a, 0).Finished, []schedcore.Completion{{Container: container, Cause: schedcore.NodeLost}})
	equal(t, "capacity", c.Capacity(), slots(0))
	equal(t, "released", a.Release(container.ID), false)

	a.Finish()
	_, heartbeatErr := n.Heartbeat()
	_, pullErr := a.Pull(1)
	for _, err := range []error{heartbeatErr, pullErr, a.Ask(want(1)), a.Restart()} {
		if !errors.Is(err, schedcore.ErrGone) {
			t.Errorf("got %v, want ErrGone", err)
		}
	}
}
