package schedcore

import (
	"cmp"
	"errors"
	"fmt"
)

// NodeSpec describes a machine to [Scheduler.AddNode].
type NodeSpec struct {
	Name string
	// Rack defaults to "/default-rack".
	Rack     string
	Capacity Resource
}

// A Node is a machine in the cluster.
type Node struct {
	s              *Scheduler
	name, rack     string
	capacity, free Resource
	amounts        [2 * 2]int64 // backs the two resources
	gone           bool

	live        containerSet
	reservation *reservation

	assigned     outbox[*Container]
	kill, forget outbox[ContainerID]
}

// An Exit is a node's report that a container has ended.
type Exit struct {
	Container ContainerID
	Code      int
}

// NodeReply answers a heartbeat. Its slices are reused by the node's next one.
type NodeReply struct {
	// Assigned holds the containers that this heartbeat placed on the node.
	Assigned []*Container
	// Kill holds containers that the scheduler has ended and the node must stop.
	Kill []ContainerID
	// Forget holds finished containers that their application is known to have
	// heard of. Until then the node should remember them.
	Forget []ContainerID
}

// AddNode registers a machine.
func (s *Scheduler) AddNode(spec NodeSpec) (*Node, error) {
	spec.Rack = cmp.Or(spec.Rack, "/default-rack")
	if err := s.checkNode(spec); err != nil {
		return nil, fmt.Errorf("node %q: %w", spec.Name, err)
	}
	n := &Node{s: s, name: spec.Name, rack: spec.Rack}
	s.carve(n.amounts[:], &n.capacity, &n.free)
	copy(n.capacity, spec.Capacity)
	copy(n.free, spec.Capacity)
	s.nodes[n.name] = n
	s.resize(Resource.add, n.capacity)
	return n, nil
}

func (s *Scheduler) checkNode(spec NodeSpec) error {
	switch {
	case spec.Name == "" || spec.Name == AnyNode || spec.Rack == AnyNode || spec.Name == spec.Rack:
		return errors.New(`it needs a name that differs from its rack's, and neither may be "*"`)
	case s.nodes[spec.Name] != nil:
		return errors.New("the name is in use")
	}
	if err := s.config.Dimensions.check(spec.Capacity); err != nil {
		return err
	}
	for d, amount := range spec.Capacity {
		if amount > Unbounded-s.capacity[d] {
			return fmt.Errorf("the cluster's %s would overflow", s.config.Dimensions[d])
		}
	}
	return nil
}

// Remove takes the node out of the cluster. Its containers finish as
// [NodeLost]. A second call does nothing.
func (n *Node) Remove() {
	if n.gone {
		return
	}
	n.gone = true
	for _, c := range n.Containers() {
		c.finish(NodeLost, 0)
	}
	n.unreserve()
	delete(n.s.nodes, n.name)
	n.s.resize(Resource.subtract, n.capacity)
}

func (s *Scheduler) resize(change func(total, amount Resource), amount Resource) {
	change(s.capacity, amount)
	change(s.free, amount)
	s.steadySharesStale = true
	s.generation++
}

// Heartbeat frees the containers that have ended and offers the node to the
// queues. Exits that are already known are ignored, so a node can repeat them.
func (n *Node) Heartbeat(exits ...Exit) (NodeReply, error) {
	if n.gone {
		return NodeReply{}, n.fault(ErrGone)
	}
	start := n.s.clock()
	for _, exit := range exits {
		if c := n.live.find(exit.Container); c != nil {
			c.finish(Exited, exit.Code)
		}
	}
	if !n.serveReservation() {
		n.schedule()
	}
	n.s.timings.heartbeat.record(n.s.clock() - start)
	return NodeReply{n.assigned.take(), n.kill.take(), n.forget.take()}, nil
}

func (n *Node) fault(err error) error { return fmt.Errorf("node %q: %w", n.name, err) }

// Name returns the name that the node was added under.
func (n *Node) Name() string { return n.name }

// Free returns the part of the node that no container holds.
func (n *Node) Free() Resource { return n.free.clone() }

// Containers returns the live containers, oldest first.
func (n *Node) Containers() []*Container { return n.live.list() }
