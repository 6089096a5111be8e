package schedcore

// An order is a binary heap of those members of a queue that wait for a
// container. One assignment changes one member's rank at each level of the
// tree, so keeping the order costs a logarithm where sorting costs n log n.
type order struct {
	heap     []ranked
	declined []ranked // scratch space for offer
	// rankedAt is the Scheduler.generation in which every rank was last right.
	rankedAt uint64
}

type ranked struct {
	rank
	of *standing
}

// offer tries the members from the best rank on, until one takes the node.
func (o *order) offer(n *Node) (p placement, taken bool) {
	for len(o.heap) > 0 {
		if p, taken = o.heap[0].of.member.offer(n); taken {
			break
		}
		o.declined = append(o.declined, o.heap[0])
		o.remove(o.heap[0].of)
	}
	for i, entry := range o.declined {
		o.put(entry.of, entry.rank)
		o.declined[i].of = nil
	}
	o.declined = o.declined[:0]
	return p, taken
}

// put adds a member, or moves it to its new rank.
func (o *order) put(s *standing, r rank) {
	if s.slot == 0 {
		o.heap = append(o.heap, ranked{})
		s.slot = len(o.heap)
	}
	o.settle(s.slot-1, s, r)
}

func (o *order) remove(s *standing) {
	if s.slot == 0 {
		return
	}
	hole, end := s.slot-1, len(o.heap)-1
	last := o.heap[end]
	o.heap[end] = ranked{}
	o.heap, s.slot = o.heap[:end], 0
	if hole != end {
		o.settle(hole, last.of, last.rank)
	}
}

// rerank works out every rank again.
func (o *order) rerank(policy Policy, cluster Resource) {
	for i := len(o.heap) - 1; i >= 0; i-- {
		s := o.heap[i].of
		r := policy.rank(s.member, cluster)
		o.store(o.sink(i, r), s, r)
	}
}

// settle stores a member in the hole, or wherever above or below it belongs.
func (o *order) settle(hole int, s *standing, r rank) {
	i := o.rise(hole, r)
	if i == hole {
		i = o.sink(hole, r)
	}
	o.store(i, s, r)
}

// rise moves a hole up until r belongs in it, and returns where that is.
func (o *order) rise(hole int, r rank) int {
	for hole > 0 {
		parent := &o.heap[(hole-1)/2]
		if !r.before(parent.rank) {
			break
		}
		o.store(hole, parent.of, parent.rank)
		hole = (hole - 1) / 2
	}
	return hole
}

// sink is rise, downwards.
func (o *order) sink(hole int, r rank) int {
	for i := 2*hole + 1; i < len(o.heap); i = 2*hole + 1 {
		if i+1 < len(o.heap) && o.heap[i+1].before(o.heap[i].rank) {
			i++
		}
		child := &o.heap[i]
		if r.before(child.rank) {
			break
		}
		o.store(hole, child.of, child.rank)
		hole = i
	}
	return hole
}

func (o *order) store(i int, s *standing, r rank) {
	entry := &o.heap[i]
	entry.rank, entry.of = r, s
	s.slot = i + 1
}

// reorder moves the application and each queue above it to their places, after
// a change in its usage or in whether it waits.
func (a *App) reorder() {
	member, waiting := schedulable(a), a.waiting
	for q := a.queue; q != nil; q = q.parent {
		if waiting {
			q.order.put(member.terms(), q.policy.rank(member, a.s.capacity))
		} else {
			q.order.remove(member.terms())
		}
		member, waiting = q, len(q.order.heap) > 0
	}
}
