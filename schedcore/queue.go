package schedcore

import (
	"cmp"
	"math"
	"time"
)

// A queue is a parent, which holds queues, or a leaf, which holds applications.
type queue struct {
	standing
	amounts [5 * 2]int64 // backs the resources that ranking reads
	used    Resource     // at or below the queue
	order   order

	s      *Scheduler
	parent *queue
	policy Policy
	leaf   bool
	name   string

	children []*queue      // by name
	apps     []*App        // running or held, in order of submission
	members  []schedulable // the children, or the running applications

	maxRunningApps int
	maxAMShare     float64
	starvation     starvation

	runningApps int // at or below the queue
	masterUsage Resource
	steadyShare Resource
}

// QueueInfo is a copy of a queue's state.
type QueueInfo struct {
	Name        string
	Leaf        bool
	Policy      Policy
	RunningApps int
	Usage       Resource
	// Demand and FairShare are as of the last [Scheduler.Update]. FairShare is
	// divided among queues with running applications, SteadyShare among all.
	Demand, FairShare, SteadyShare Resource
	// PreemptionClaim is the memory that a leaf may take back by preemption now.
	PreemptionClaim int64
}

func (q *queue) info() QueueInfo {
	return QueueInfo{
		Name: q.name, Leaf: q.leaf, Policy: q.policy, RunningApps: q.runningApps,
		Usage: q.usage().clone(), Demand: q.demand.clone(),
		FairShare: q.share.clone(), SteadyShare: q.s.steadyShareOf(q).clone(),
		PreemptionClaim: q.preemptionClaim(q.s.clock()),
	}
}

// configure takes the queue's settings from the allocations. The parent must
// have been configured first.
func (q *queue) configure() {
	const never = time.Duration(math.MaxInt64)
	own, defaults := q.s.allocations.Queues[q.name], q.s.allocations.Defaults
	if own.Min == nil {
		own.Min = defaults.Min
	}
	if own.Max == nil {
		own.Max = defaults.Max
	}
	copy(q.min, q.s.config.Dimensions.complete(own.Min, 0))
	copy(q.max, q.s.config.Dimensions.complete(own.Max, Unbounded))
	q.policy = cmp.Or(own.Policy, defaults.Policy, Fair)
	q.weight = valueOr(1, own.Weight, defaults.Weight)
	q.maxRunningApps = valueOr(math.MaxInt, own.MaxRunningApps, defaults.MaxRunningApps)
	q.maxAMShare = min(valueOr(0.5, own.MaxAMShare, defaults.MaxAMShare), 1)

	inherited := starvation{
		minShareTimeout:  valueOr(never, defaults.MinShareTimeout),
		fairShareTimeout: valueOr(never, defaults.FairShareTimeout),
		threshold:        valueOr(0.5, defaults.FairShareThreshold),
	}
	if q.parent != nil {
		inherited = q.parent.starvation
	}
	q.starvation.minShareTimeout = valueOr(inherited.minShareTimeout, own.MinShareTimeout)
	q.starvation.fairShareTimeout = valueOr(inherited.fairShareTimeout, own.FairShareTimeout)
	q.starvation.threshold = min(max(valueOr(inherited.threshold, own.FairShareThreshold), 0), 1)
}

func (q *queue) active() bool { return q.runningApps > 0 }

func (q *queue) usage() Resource { return q.used }

func (q *queue) offer(n *Node) (placement, bool) {
	if !q.usage().fitsIn(q.max) {
		return placement{}, false
	}
	if q.order.rankedAt != q.s.generation {
		q.order.rerank(q.policy, q.s.capacity)
		q.order.rankedAt = q.s.generation
	}
	return q.order.offer(n)
}

// staysWithinMax reports whether the queue and all above it have room for size.
func (q *queue) staysWithinMax(size Resource) bool {
	for ; q != nil; q = q.parent {
		for d, used := range q.usage() {
			if size[d] > q.max[d]-used {
				return false
			}
		}
	}
	return true
}

// admitsMaster reports whether one more application master may start. Without
// the limit, masters could fill a queue and leave no room for their own work.
func (q *queue) admitsMaster(size Resource) bool {
	if q.maxAMShare < 0 {
		return true
	}
	for d, share := range q.share {
		if share == 0 { // no update pass has seen the queue active, or its weight is zero
			share = min(q.s.capacity[d], q.max[d])
		}
		if q.policy.divides(d) && float64(q.masterUsage[d])+float64(size[d]) > q.maxAMShare*float64(share) {
			return false
		}
	}
	return true
}

// walk visits the queue and all below it, parents first.
func (q *queue) walk(visit func(*queue)) {
	visit(q)
	for _, child := range q.children {
		child.walk(visit)
	}
}
