package schedcore

import "math"

// A reservation holds a node for one ask until there is room. Without it, small
// containers would take every gap and a large one would never start.
type reservation struct {
	app      *App
	priority int
	size     Resource
	locality Locality
}

// reservations is an application's account of the nodes held for it.
type reservations struct {
	total      Resource
	nonLocal   int
	wantsLarge bool // some waiting ask is worth a reservation
	counted    bool // in Scheduler.reservers
}

func (c *Config) worthReserving(size Resource) bool {
	for d, amount := range size {
		if amount >= saturatingMul(c.Increment[d], int64(max(c.Reservation.MinIncrements, 0))) {
			return true
		}
	}
	return false
}

// recountAsReserver follows a change in the application's asks, usage or share.
func (a *App) recountAsReserver() {
	might := a.reserved.wantsLarge && (!a.s.config.Reservation.OnlyStarved || a.used[Memory] < a.share[Memory])
	switch {
	case might && !a.reserved.counted:
		a.s.reservers++
	case !might && a.reserved.counted:
		a.s.reservers--
	}
	a.reserved.counted = might
}

func (a *App) mayReserve(p placement) bool {
	if !a.reserved.counted || !a.s.config.worthReserving(p.size) {
		return false
	}
	fraction := a.s.config.Reservation.MaxNodeFraction
	if p.locality != NodeLocal && fraction > 0 &&
		float64(a.reserved.nonLocal) >= math.Ceil(fraction*float64(len(a.s.nodes))) {
		return false
	}
	return a.queue.staysWithinMax(p.size)
}

func (n *Node) reserve(p placement) {
	n.reservation = &reservation{p.app, p.ask.priority, p.size, p.locality}
	p.app.reserved.total.add(p.size)
	if p.locality != NodeLocal {
		p.app.reserved.nonLocal++
	}
}

func (n *Node) unreserve() {
	p := n.reservation
	if p == nil {
		return
	}
	n.reservation = nil
	p.app.reserved.total.subtract(p.size)
	if p.locality != NodeLocal {
		p.app.reserved.nonLocal--
	}
}

// serveReservation reports whether a reservation has used up this heartbeat,
// by being granted or by waiting on. One that is no longer wanted is dropped.
func (n *Node) serveReservation() bool {
	if n.reservation == nil {
		return false
	}
	start := n.s.clock()
	a := n.reservation.app
	k := a.askAt(n.reservation.priority)
	host, rack, usable := k.rowsOn(n)
	locality, size := k.narrowest(host, rack, OffSwitch)
	if !usable || size == nil || a.refuses(n) || a.masterMustWait(k) || !a.queue.staysWithinMax(size) {
		n.unreserve()
		return false
	}
	if size.fitsIn(n.free) {
		n.unreserve()
		n.allocate(placement{a, k, size, locality})
		n.s.timings.assign.record(n.s.clock() - start)
	}
	return true
}
