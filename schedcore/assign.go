package schedcore

// A placement is a use for a node: a container now if it fits, else a reservation.
type placement struct {
	app      *App
	ask      *ask
	size     Resource
	locality Locality
}

// schedule offers the node for as long as one heartbeat may.
func (n *Node) schedule() {
	config := &n.s.config
	freeAtStart := append(make(Resource, 0, 4), n.free...)
	for assigned := 1; n.assignOne() && config.AssignMultiple; assigned++ {
		if config.DynamicMaxAssign {
			if n.usedOverHalfOf(freeAtStart) {
				return
			}
		} else if assigned == config.MaxAssign {
			return
		}
	}
}

func (n *Node) usedOverHalfOf(wasFree Resource) bool {
	for d, amount := range wasFree {
		if amount-n.free[d] > amount/2 {
			return true
		}
	}
	return false
}

// assignOne offers the node once, and reports whether that made a container.
func (n *Node) assignOne() bool {
	s := n.s
	if s.reservers == 0 && !s.smallestAsk.fitsIn(n.free) {
		return false
	}
	start := s.clock()
	p, taken := s.root.offer(n)
	if !taken {
		return false
	}
	if !p.size.fitsIn(n.free) {
		n.reserve(p)
		return false
	}
	n.allocate(p)
	s.timings.assign.record(s.clock() - start)
	return true
}

// offer serves the first priority that may use the node. If that one does not
// fit, later ones do not jump ahead of it.
func (a *App) offer(n *Node) (placement, bool) {
	if a.refuses(n) {
		return placement{}, false
	}
	for i := range a.asks {
		k := &a.asks[i]
		host, rack, usable := k.rowsOn(n)
		if !usable {
			continue
		}
		allowed := k.countOffer(&a.s.config, len(a.s.nodes))
		if a.masterMustWait(k) {
			break
		}
		if locality, size := k.narrowest(host, rack, allowed); size != nil {
			p := placement{a, k, size, locality}
			return p, size.fitsIn(n.free) || a.mayReserve(p)
		}
	}
	return placement{}, false
}

func (a *App) masterMustWait(k *ask) bool {
	return a.needsMaster && !a.queue.admitsMaster(k.anywhere.size)
}

func (n *Node) allocate(p placement) {
	a := p.app
	c := &Container{App: a, Node: n, Priority: p.ask.priority, Size: p.size, Locality: p.locality}
	p.ask.consume(c)
	if p.ask.anywhere.count == 0 {
		a.asksChanged()
	}
	c.start()
	n.assigned.add(c)
	a.allocated.add(c)
}
