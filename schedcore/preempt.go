package schedcore

import (
	"cmp"
	"slices"
	"time"
)

// starvation holds a queue's preemption settings, and when it last had enough.
type starvation struct {
	minShareTimeout, fairShareTimeout time.Duration
	threshold                         float64
	atMinShare, atFairShare           time.Duration
}

func (q *queue) noteIfSatisfied(now time.Duration) {
	if !q.leaf {
		return
	}
	used, demand := q.usage()[Memory], q.demand[Memory]
	if used >= min(q.min[Memory], demand) {
		q.starvation.atMinShare = now
	}
	if used >= min(truncate(q.starvation.threshold*float64(q.share[Memory])), demand) {
		q.starvation.atFairShare = now
	}
}

// preemptionClaim returns the memory that the queue may take from others.
func (q *queue) preemptionClaim(now time.Duration) int64 {
	var due int64
	if now-q.starvation.atMinShare > q.starvation.minShareTimeout {
		due = q.min[Memory]
	}
	if now-q.starvation.atFairShare > q.starvation.fairShareTimeout {
		due = max(due, q.share[Memory])
	}
	if !q.leaf || due == 0 {
		return 0
	}
	return max(min(due, q.demand[Memory])-q.usage()[Memory], 0)
}

// preempt runs one round: it settles earlier warnings, then warns more
// containers until the starved queues' claims are covered.
func (s *Scheduler) preempt(now time.Duration) {
	var needed int64
	if s.utilization() > s.config.Preemption.Utilization {
		s.root.walk(func(q *queue) { needed = saturatingAdd(needed, q.preemptionClaim(now)) })
	}
	s.warned = slices.DeleteFunc(s.warned, func(c *Container) bool {
		if c.done || needed <= 0 {
			c.warned = false
			return true
		}
		needed -= c.Size[Memory]
		if now-c.warnedAt > s.config.Preemption.KillAfter {
			c.finish(Preempted, 0)
			c.App.askAt(c.Priority).restore(c)
			c.App.asksChanged()
		}
		return c.done
	})
	if needed > 0 {
		s.warnVictims(needed, now)
	}
}

// warnVictims counts warned containers as gone while it chooses, so that no
// queue is pushed below its fair share by more than one container.
func (s *Scheduler) warnVictims(needed int64, now time.Duration) {
	for _, c := range s.warned {
		c.App.changeTotals(Resource.subtract, c.Size)
	}
	for needed > 0 {
		c := s.root.victim()
		if c == nil {
			break
		}
		c.warned, c.warnedAt = true, now
		s.warned = append(s.warned, c)
		c.App.warned.add(c)
		c.App.changeTotals(Resource.subtract, c.Size)
		needed -= c.Size[Memory]
	}
	for _, c := range s.warned {
		c.App.changeTotals(Resource.add, c.Size)
	}
}

func (s *Scheduler) utilization() float64 {
	used := s.capacity.clone()
	used.subtract(s.free)
	busiest, _ := used.dominant(s.capacity)
	return used.ratio(s.capacity, busiest)
}

// victim descends through the members that would be served last.
func (q *queue) victim() *Container {
	last := q.policy.last(q.members, canSpare, q.s.capacity)
	if last == nil {
		return nil
	}
	return last.victim()
}

// canSpare reports whether the member leads to a leaf above its fair share or,
// within such a leaf, holds any memory.
func canSpare(member schedulable) bool {
	q, isQueue := member.(*queue)
	switch {
	case !isQueue:
		return member.usage()[Memory] > 0
	case q.leaf:
		return q.usage()[Memory] > q.share[Memory]
	}
	return slices.ContainsFunc(q.members, canSpare)
}

// victim picks the least urgent container, and of those the one that has done
// the least work. The master goes last, since the attempt ends with it.
func (a *App) victim() (chosen *Container) {
	for _, c := range a.live {
		if !c.warned && c.Size[Memory] > 0 && (chosen == nil || c.preemptedBefore(chosen)) {
			chosen = c.Container
		}
	}
	return chosen
}

func (c *Container) preemptedBefore(other *Container) bool {
	if c.Master != other.Master {
		return other.Master
	}
	return cmp.Or(cmp.Compare(c.Priority, other.Priority), compareAge(c, other)) > 0
}
