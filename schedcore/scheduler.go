package schedcore

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrGone is wrapped by calls on a finished application or a removed node.
var ErrGone = errors.New("no longer in the scheduler")

// A Clock returns the time since any fixed moment. It must not run backwards.
type Clock func() time.Duration

// SystemClock returns the machine's monotonic clock.
func SystemClock() Clock {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

// A Scheduler shares the nodes of one cluster among applications.
type Scheduler struct {
	clock       Clock
	config      Config
	allocations Allocations

	root              *queue
	queues            map[string]*queue
	steadySharesStale bool
	// generation advances whenever the ranks of many members may have changed.
	generation uint64

	nodes          map[string]*Node
	capacity, free Resource

	apps          map[string]*App
	held          []*App // kept back by a limit, in order of submission
	runningByUser map[string]int
	submissions   uint64
	lastContainer ContainerID

	// These two let a heartbeat see that nobody can use its node without asking everybody.
	smallestAsk Resource // no waiting ask is smaller in any dimension
	reservers   int      // applications that might reserve a node

	warned         []*Container // marked for preemption, oldest first
	lastPreemption time.Duration

	timings timings

	none, unbounded Resource   // every application's minimum and maximum
	sizes           []Resource // the first few sizes asked for, shared by all asks for the same
	claims          []claim    // scratch space for dividing shares
}

// New returns a scheduler with no nodes, and the queues root and root.default.
func New(clock Clock, config Config) (*Scheduler, error) {
	if clock == nil {
		return nil, errors.New("the clock is nil; use SystemClock")
	}
	config, err := config.completed()
	if err != nil {
		return nil, within("configuration", err)
	}
	s := &Scheduler{
		clock: clock, config: config, lastPreemption: clock(),
		queues: map[string]*queue{}, nodes: map[string]*Node{},
		apps: map[string]*App{}, runningByUser: map[string]int{},
	}
	s.capacity, s.free, s.none = s.zero(), s.zero(), s.zero()
	s.unbounded = config.Dimensions.filled(Unbounded)
	s.smallestAsk = s.unbounded.clone()
	s.root = s.ensureQueue(DefaultQueue, true).parent
	return s, nil
}

// SetConfig replaces the switches. Asks already made keep their sizes.
func (s *Scheduler) SetConfig(config Config) error {
	config, err := config.completed()
	if err != nil {
		return within("configuration", err)
	}
	if !slices.Equal(config.Dimensions, s.config.Dimensions) {
		return fmt.Errorf("configuration: the dimensions cannot change from %q", s.config.Dimensions)
	}
	s.config = config
	for _, a := range s.apps {
		a.asksChanged()
	}
	return nil
}

// Dimensions returns the names of the amounts in this scheduler's resources.
func (s *Scheduler) Dimensions() Dimensions { return slices.Clone(s.config.Dimensions) }

// Capacity returns the sum of all nodes.
func (s *Scheduler) Capacity() Resource { return s.capacity.clone() }

// Free returns the capacity that no container holds. Reserved space is free.
func (s *Scheduler) Free() Resource { return s.free.clone() }

// App returns the unfinished application of that name, or nil.
func (s *Scheduler) App(name string) *App { return s.apps[name] }

// Node returns the node of that name, or nil.
func (s *Scheduler) Node(name string) *Node { return s.nodes[name] }

// Queue returns the state of the queue with that full name.
func (s *Scheduler) Queue(name string) (QueueInfo, bool) {
	q, ok := s.queues[name]
	if !ok {
		return QueueInfo{}, false
	}
	return q.info(), true
}

// Queues returns the state of every queue, parents before their children.
func (s *Scheduler) Queues() []QueueInfo {
	infos := make([]QueueInfo, 0, len(s.queues))
	s.root.walk(func(q *queue) { infos = append(infos, q.info()) })
	return infos
}

func (s *Scheduler) zero() Resource { return make(Resource, len(s.config.Dimensions)) }

// carve points each resource at its own zeroed part of block, or of a new block
// if that is too short. Keeping amounts inside their owner saves cache misses.
func (s *Scheduler) carve(block []int64, resources ...*Resource) {
	n := len(s.config.Dimensions)
	if len(block) < n*len(resources) {
		block = make([]int64, n*len(resources))
	}
	for i, r := range resources {
		*r = block[i*n : (i+1)*n : (i+1)*n]
	}
}
