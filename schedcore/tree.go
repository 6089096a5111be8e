package schedcore

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SetAllocations replaces the queue configuration, whole or not at all. Running
// applications keep running. A queue that is no longer listed goes if it is
// empty, and otherwise stays with default settings.
func (s *Scheduler) SetAllocations(next Allocations) error {
	if err := next.Validate(s.config.Dimensions); err != nil {
		return err
	}
	parents := next.parents()
	if err := s.checkOccupiedQueues(next, parents); err != nil {
		return err
	}
	s.allocations = next.clone()
	s.prune(s.root, parents)
	s.root.walk((*queue).configure)
	for _, name := range append(slices.Sorted(maps.Keys(next.Queues)), DefaultQueue) {
		s.ensureQueue(name, !parents[name])
	}
	s.steadySharesStale = true
	s.generation++
	s.promoteHeld()
	return nil
}

// checkOccupiedQueues refuses a change of shape that would strand applications.
func (s *Scheduler) checkOccupiedQueues(next Allocations, parents map[string]bool) (err error) {
	s.root.walk(func(q *queue) {
		if len(q.apps) == 0 || err != nil {
			return
		}
		if parents[q.name] {
			err = &QueueError{q.name, errors.New("it holds applications, so it cannot become a parent")}
		}
		for above := q.parent; above != nil; above = above.parent {
			if next.Queues[above.name].Policy == FIFO {
				err = &QueueError{above.name, fmt.Errorf("%w, and %s holds applications", errFIFOParent, q.name)}
			}
		}
	})
	return err
}

// prune removes the queues below q that are neither configured nor occupied,
// and settles which of the rest are leaves.
func (s *Scheduler) prune(q *queue, parents map[string]bool) {
	for _, child := range slices.Clone(q.children) {
		s.prune(child, parents)
		_, listed := s.allocations.Queues[child.name]
		if !listed && child.leaf && len(child.apps) == 0 && child.name != DefaultQueue {
			q.children = without(q.children, child)
			q.members = without(q.members, schedulable(child))
			delete(s.queues, child.name)
		}
	}
	q.leaf = len(q.children) == 0 && !parents[q.name]
}

// ensureQueue returns the named queue, creating it and its ancestors as needed.
func (s *Scheduler) ensureQueue(name string, leaf bool) *queue {
	if q, ok := s.queues[name]; ok {
		return q
	}
	q := &queue{s: s, name: name, leaf: leaf, masterUsage: s.zero(), steadyShare: s.zero()}
	s.carve(q.amounts[:], &q.used, &q.min, &q.max, &q.demand, &q.share)
	q.member = q
	q.starvation.atMinShare = s.clock()
	q.starvation.atFairShare = q.starvation.atMinShare
	if name != RootQueue {
		s.ensureQueue(parentName(name), false).adopt(q)
	}
	q.configure()
	s.queues[name] = q
	s.steadySharesStale = true
	return q
}

// adopt adds a child, keeping the children in order of name.
func (q *queue) adopt(child *queue) {
	child.parent = q
	at, _ := slices.BinarySearchFunc(q.children, child.name, func(sibling *queue, name string) int {
		return strings.Compare(sibling.name, name)
	})
	q.children = slices.Insert(q.children, at, child)
	q.members = append(q.members, child)
	for i, sibling := range q.children {
		sibling.seniority = uint64(i)
	}
	q.s.generation++
}

// place returns the leaf for an application, by YARN's default placement.
func (s *Scheduler) place(requested, user string) (*queue, error) {
	name := requested
	if requested == "default" {
		name = RootQueue + "." + strings.ReplaceAll(user, ".", "_dot_")
	} else if requested != RootQueue && !strings.HasPrefix(requested, RootQueue+".") {
		name = RootQueue + "." + requested
	}
	if err := checkQueueName(name); err != nil {
		return nil, &QueueError{name, err}
	}
	for above := parentName(name); above != ""; above = parentName(above) {
		if q, ok := s.queues[above]; ok && q.leaf {
			return nil, &QueueError{name, fmt.Errorf("%s is a leaf, so it cannot hold queues", above)}
		}
	}
	q := s.ensureQueue(name, true)
	if !q.leaf {
		return nil, &QueueError{name, errors.New("it is a parent, and only leaves hold applications")}
	}
	return q, nil
}

// steadyShareOf computes steady shares on demand: they are only reported, and
// registering thousands of nodes should not divide the cluster each time.
func (s *Scheduler) steadyShareOf(q *queue) Resource {
	if s.steadySharesStale {
		copy(s.root.steadyShare, s.capacity)
		s.root.updateSteadyShares()
		s.steadySharesStale = false
	}
	return q.steadyShare
}

// without removes the item from the list in place, keeping the order.
func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
