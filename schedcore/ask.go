package schedcore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// AnyNode is the location of a request that any node can serve.
const AnyNode = "*"

// A Request is one row of what an application wants. The row at [AnyNode] says
// how many containers are wanted at its priority. Rows for racks and hosts say
// where; a host's row counts only beside a row for its rack.
type Request struct {
	// Priority orders an application's requests, smallest first.
	Priority int
	// At is a node's name, a rack, or AnyNode, which is the default.
	At    string
	Size  Resource
	Count int
	// Strict, on a rack or AnyNode, allows only the narrower places that have
	// rows of their own. It is the opposite of YARN's relaxLocality.
	Strict bool
}

// Locality says how close a container is to where it was asked for.
type Locality uint8

// The localities, from narrow to wide.
const (
	NodeLocal Locality = iota
	RackLocal
	OffSwitch
)

// An ask holds an application's rows of one priority.
type ask struct {
	priority int
	anywhere row
	places   map[string]row // by host or rack; the zero row means the same as none

	allowed Locality // the widest that delay scheduling allows so far
	offers  int      // since allowed last widened
}

type row struct {
	size   Resource
	count  int
	strict bool
}

// Ask replaces the application's rows that have the same priority and location
// as one of the requests. If any request is invalid, none is applied.
func (a *App) Ask(requests ...Request) error {
	if err := a.checkPresent(); err != nil {
		return err
	}
	for i, r := range requests {
		err := a.s.config.Dimensions.check(r.Size)
		if r.Count < 0 {
			err = errors.New("the count is negative")
		}
		if err != nil {
			return a.fault(fmt.Errorf("request %d: %w", i+1, err))
		}
	}
	for _, r := range requests {
		k := a.askAt(r.Priority)
		next := row{a.s.grantedSize(r.Size), r.Count, r.Strict}
		if r.At == AnyNode || r.At == "" {
			k.anywhere = next
		} else {
			k.setPlace(r.At, next)
		}
	}
	a.asksChanged()
	return nil
}

// grantedSize normalizes a size. A cluster uses few sizes, and asks are repeated
// on every report, so equal ones share their memory.
func (s *Scheduler) grantedSize(asked Resource) Resource {
	const mostShared = 32
	size := s.config.normalize(make(Resource, 0, 4), asked)
	for _, known := range s.sizes {
		if slices.Equal(known, size) {
			return known
		}
	}
	kept := append(Resource{}, size...)
	if len(s.sizes) < mostShared {
		s.sizes = append(s.sizes, kept)
	}
	return kept
}

// SetBlacklist replaces the nodes and racks that the application refuses.
func (a *App) SetBlacklist(places ...string) {
	a.blacklist = make(map[string]bool, len(places))
	for _, place := range places {
		a.blacklist[place] = true
	}
}

func (a *App) refuses(n *Node) bool {
	return len(a.blacklist) > 0 && (a.blacklist[n.name] || a.blacklist[n.rack])
}

// askAt returns a pointer that is good until an ask is added.
func (a *App) askAt(priority int) *ask {
	i, found := slices.BinarySearchFunc(a.asks, priority, func(k ask, priority int) int {
		return cmp.Compare(k.priority, priority)
	})
	if !found {
		a.asks = slices.Insert(a.asks, i, ask{priority: priority})
	}
	return &a.asks[i]
}

// asksChanged refreshes what is derived from the set of asks still wanted.
func (a *App) asksChanged() {
	waited := a.waiting
	a.waiting, a.reserved.wantsLarge = false, false
	a.smallestAsk.fill(Unbounded)
	for i := range a.asks {
		k := &a.asks[i]
		if a.running && k.anywhere.count > 0 {
			a.waiting = true
			a.smallestAsk.capAt(k.anywhere.size)
			a.reserved.wantsLarge = a.reserved.wantsLarge || a.s.config.worthReserving(k.anywhere.size)
		}
	}
	a.s.smallestAsk.capAt(a.smallestAsk)
	a.recountAsReserver()
	if a.waiting != waited {
		a.reorder()
	}
}

func (k *ask) setPlace(place string, r row) {
	if r.count == 0 && !r.strict {
		delete(k.places, place)
		return
	}
	if k.places == nil {
		k.places = map[string]row{}
	}
	k.places[place] = r
}

// rowsOn returns the rows for the node and its rack, and whether the ask could
// ever be served there.
func (k *ask) rowsOn(n *Node) (host, rack row, usable bool) {
	if len(k.places) > 0 {
		host, rack = k.places[n.name], k.places[n.rack]
		if !host.size.fitsIn(n.capacity) || !rack.size.fitsIn(n.capacity) {
			return host, rack, false
		}
	}
	usable = k.anywhere.count > 0 &&
		(!k.anywhere.strict || rack.count > 0) &&
		(!rack.strict || host.count > 0) &&
		k.anywhere.size.fitsIn(n.capacity)
	return host, rack, usable
}

// narrowest picks the most local row that may be served. The size is nil if none may.
func (k *ask) narrowest(host, rack row, allowed Locality) (Locality, Resource) {
	switch {
	case host.count > 0 && rack.count > 0:
		return NodeLocal, host.size
	case rack.strict:
	case rack.count > 0 && allowed >= RackLocal:
		return RackLocal, rack.size
	case !k.anywhere.strict && (len(k.places) == 0 || allowed == OffSwitch):
		return OffSwitch, k.anywhere.size
	}
	return OffSwitch, nil
}

// countOffer applies delay scheduling, and returns the widest locality allowed.
func (k *ask) countOffer(config *Config, nodes int) Locality {
	if config.NodeDelay < 0 || config.RackDelay < 0 {
		return OffSwitch
	}
	delay := config.NodeDelay
	if k.allowed == RackLocal {
		delay = config.RackDelay
	}
	k.offers++
	if k.allowed < OffSwitch && float64(k.offers) > float64(nodes)*min(delay, 1) {
		k.allowed++
		k.offers = 0
	}
	return k.allowed
}

// consume takes the container off the row that it serves and each wider one.
func (k *ask) consume(c *Container) {
	k.anywhere.count--
	k.allowed = min(k.allowed, c.Locality)
	if c.Locality == OffSwitch {
		return
	}
	c.strictRack = k.places[c.Node.rack].strict
	for _, place := range c.places() {
		r := k.places[place]
		if r.count--; r.count <= 0 {
			r = row{}
		}
		k.setPlace(place, r)
	}
}

// restore asks again for a container that was taken away.
func (k *ask) restore(c *Container) {
	if k.anywhere.count == 0 {
		k.anywhere.size = c.Size
	}
	k.anywhere.count++
	for _, place := range c.places() {
		k.setPlace(place, row{c.Size, k.places[place].count + 1, c.strictRack && place == c.Node.rack})
	}
}
