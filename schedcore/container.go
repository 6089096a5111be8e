package schedcore

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"
)

// A ContainerID is unique within a scheduler. Later containers have larger ones.
type ContainerID uint64

// A Container is a piece of a node granted to an application. It belongs to the
// scheduler: callers read it and do not change it.
type Container struct {
	ID       ContainerID
	App      *App
	Node     *Node
	Priority int
	Size     Resource
	Locality Locality
	// Master is set on the container that runs the application's master.
	Master bool

	strictRack   bool // the row for its rack was strict
	done, warned bool
	warnedAt     time.Duration
}

// A Cause says why a container finished.
type Cause uint8

// The causes. Only Exited comes with an exit code.
const (
	Exited Cause = iota
	Released
	Preempted
	NodeLost
	AttemptEnded
)

// Recover records a container that is already running, as its node reports
// after the scheduler has been restarted. It gets a new id, and leaves the
// application's asks alone. Recover an application's master first.
func (a *App) Recover(n *Node, priority int, size Resource) (*Container, error) {
	if err := a.checkPresent(); err != nil {
		return nil, err
	}
	if err := a.s.config.Dimensions.check(size); err != nil {
		return nil, a.fault(within("the container's size", err))
	}
	if n == nil || n.gone || n.s != a.s {
		return nil, a.fault(fmt.Errorf("the container's node is %w", ErrGone))
	}
	size = a.s.config.Dimensions.complete(size, 0)
	if !size.fitsIn(n.free) {
		return nil, n.fault(fmt.Errorf("a container of %v does not fit in the free %v", size, n.free))
	}
	c := &Container{App: a, Node: n, Priority: priority, Size: size, Locality: OffSwitch}
	c.start()
	return c, nil
}

// Release gives a container back at once. It reports whether the application
// still held it: a container can end on its node at any time.
func (a *App) Release(id ContainerID) bool {
	c := a.live.find(id)
	if c != nil {
		c.finish(Released, 0)
	}
	return c != nil
}

func (c *Container) start() {
	a, n, s := c.App, c.Node, c.App.s
	s.lastContainer++
	c.ID = s.lastContainer
	if a.needsMaster {
		c.Master, a.needsMaster = true, false
		a.queue.masterUsage.add(c.Size)
	}
	a.live.add(c)
	n.live.add(c)
	n.free.subtract(c.Size)
	s.free.subtract(c.Size)
	a.changeUsage(Resource.add, c.Size)
}

func (c *Container) finish(cause Cause, code int) {
	a, n, s := c.App, c.Node, c.App.s
	start := s.clock()
	c.done = true
	if c.Master {
		a.queue.masterUsage.subtract(c.Size)
	}
	a.live.remove(c)
	n.live.remove(c)
	n.free.add(c.Size)
	s.free.add(c.Size)
	a.changeUsage(Resource.subtract, c.Size)
	if cause != Exited {
		n.kill.add(c.ID)
	}
	a.finished.add(Completion{c, cause, code})
	s.timings.complete.record(s.clock() - start)
}

func (a *App) changeUsage(change func(total, amount Resource), amount Resource) {
	a.changeTotals(change, amount)
	a.recountAsReserver()
	a.reorder()
}

// changeTotals alone is for a change that is undone before the next offer.
func (a *App) changeTotals(change func(total, amount Resource), amount Resource) {
	change(a.used, amount)
	for q := a.queue; q != nil; q = q.parent {
		change(q.used, amount)
	}
}

// places returns the host and rack whose rows the container was counted against.
func (c *Container) places() []string {
	return []string{c.Node.name, c.Node.rack}[c.Locality:]
}

func compareAge(a, b *Container) int { return cmp.Compare(a.ID, b.ID) }

// A containerSet is ordered by id. It repeats the ids so that a search stays
// within one block of memory: on a large cluster, cache misses are the main cost.
type containerSet []liveContainer

type liveContainer struct {
	id ContainerID
	*Container
}

// add takes a container newer than all in the set.
func (set *containerSet) add(c *Container) { *set = append(*set, liveContainer{c.ID, c}) }

func (set *containerSet) remove(c *Container) {
	i, _ := set.search(c.ID)
	*set = slices.Delete(*set, i, i+1)
}

func (set *containerSet) find(id ContainerID) *Container {
	if i, found := set.search(id); found {
		return (*set)[i].Container
	}
	return nil
}

func (set *containerSet) search(id ContainerID) (int, bool) {
	live := *set
	i := sort.Search(len(live), func(i int) bool { return live[i].id >= id })
	return i, i < len(live) && live[i].id == id
}

func (set *containerSet) list() []*Container {
	containers := make([]*Container, len(*set))
	for i, live := range *set {
		containers[i] = live.Container
	}
	return containers
}
