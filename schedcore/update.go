package schedcore

import "math"

// Update refreshes starvation clocks, demand and instantaneous fair shares, and
// then preempts if that is enabled and due. YARN runs it every 500 ms.
func (s *Scheduler) Update() {
	start := s.clock()
	s.root.walk(func(q *queue) { q.noteIfSatisfied(start) })
	s.smallestAsk.fill(Unbounded)
	s.root.updateDemand()
	copy(s.root.share, s.capacity)
	s.root.updateShares()
	s.root.walk(func(q *queue) {
		for _, a := range q.apps {
			a.recountAsReserver()
		}
	})
	s.generation++
	now := s.clock()
	s.timings.update.record(now - start)

	if s.config.Preemption.Enabled && now-s.lastPreemption >= s.config.Preemption.Interval {
		s.lastPreemption = now
		s.preempt(now)
		s.timings.preempt.record(s.clock() - now)
	}
}

func (q *queue) updateDemand() {
	clear(q.demand)
	for _, child := range q.children {
		child.updateDemand()
		q.demand.add(child.demand)
	}
	for _, a := range q.apps {
		a.updateDemand()
		q.demand.add(a.demand)
		q.s.smallestAsk.capAt(a.smallestAsk)
	}
	q.demand.capAt(q.max)
}

// updateDemand counts only the rows for any node: those for hosts and racks say
// where the same containers are wanted.
func (a *App) updateDemand() {
	copy(a.demand, a.used)
	for i := range a.asks {
		wanted := &a.asks[i].anywhere
		a.demand.addTimes(wanted.size, wanted.count)
	}
	a.weight = 1
	if a.s.config.SizeBasedWeight {
		a.weight = math.Log2(1 + float64(a.demand[Memory]))
	}
}
