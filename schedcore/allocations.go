package schedcore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The queues that always exist.
const (
	RootQueue    = "root"
	DefaultQueue = "root.default"
)

// Allocations is what a fair-scheduler.xml holds. The zero value is valid.
type Allocations struct {
	// Queues is keyed by full name, such as "root.etl.hourly". Ancestors that
	// are not listed are implied.
	Queues map[string]QueueConfig
	// Defaults fills in what a queue leaves unset. Its three preemption
	// settings go to the root, from which other queues inherit them.
	Defaults QueueConfig

	// UserMaxApps limits each user's running applications. DefaultUserMaxApps
	// is for users not listed; nil is no limit.
	UserMaxApps        map[string]int
	DefaultUserMaxApps *int
}

// QueueConfig describes one queue. Nil and zero fields are unset.
type QueueConfig struct {
	// Parent makes a queue a parent even while it has no children.
	Parent bool
	// Policy orders the queue's members. The default is Fair.
	Policy Policy
	// Weight is the queue's due relative to its siblings. The default is 1.
	Weight *float64
	// Min is served before any weight counts. A queue above Max is offered
	// nothing, so one container can overshoot it.
	Min, Max Resource
	// MaxRunningApps holds further applications back. The default is no limit.
	MaxRunningApps *int
	// MaxAMShare is the part of a leaf's fair share that application masters
	// may take. The default is 0.5, and -1 is no limit.
	MaxAMShare *float64

	// A leaf may preempt once it has been below Min for MinShareTimeout, or
	// below FairShareThreshold of its fair share for FairShareTimeout. The
	// defaults are the parent's: never, never and 0.5 at the root.
	MinShareTimeout, FairShareTimeout *time.Duration
	FairShareThreshold                *float64
}

// A QueueError says which queue's configuration was refused.
type QueueError struct {
	Queue string
	Err   error
}

func (e *QueueError) Error() string { return fmt.Sprintf("queue %q: %v", e.Queue, e.Err) }
func (e *QueueError) Unwrap() error { return e.Err }

// Validate reports the first fault that any scheduler with these dimensions
// would refuse. A fault in one queue is a [*QueueError].
func (a Allocations) Validate(dims Dimensions) error {
	if a.Defaults.Policy == FIFO || a.Defaults.Parent {
		return errors.New("defaults: they apply to parents and leaves alike, so cannot be fifo or parent")
	}
	if err := a.Defaults.validate(dims); err != nil {
		return within("defaults", err)
	}
	parents := a.parents()
	for _, name := range slices.Sorted(maps.Keys(a.Queues)) {
		config := a.Queues[name]
		err := cmp.Or(checkQueueName(name), config.validate(dims))
		if parents[name] && config.Policy == FIFO {
			err = errFIFOParent
		}
		if err != nil {
			return &QueueError{name, err}
		}
	}
	if parents[DefaultQueue] {
		return &QueueError{DefaultQueue, errors.New("it is always a leaf")}
	}
	for _, user := range slices.Sorted(maps.Keys(a.UserMaxApps)) {
		if a.UserMaxApps[user] < 0 {
			return fmt.Errorf("user %q: the limit on running applications is negative", user)
		}
	}
	if valueOr(0, a.DefaultUserMaxApps) < 0 {
		return errors.New("defaults: the limit on a user's running applications is negative")
	}
	return nil
}

var errFIFOParent = errors.New("the fifo policy is for leaf queues only")

func (c QueueConfig) validate(dims Dimensions) error {
	weight, masterShare := valueOr(1, c.Weight), valueOr(0, c.MaxAMShare)
	switch {
	case c.Policy > FIFO:
		return fmt.Errorf("unknown policy %d", c.Policy)
	case weight < 0 || math.IsNaN(weight) || math.IsInf(weight, 0):
		return fmt.Errorf("weight %v is not a finite number of 0 or more", weight)
	case masterShare < 0 && masterShare != -1 || math.IsNaN(masterShare):
		return fmt.Errorf("the masters' share %v is neither a fraction nor -1", masterShare)
	case valueOr(0, c.MaxRunningApps) < 0:
		return errors.New("the limit on running applications is negative")
	case valueOr(0, c.MinShareTimeout) < 0 || valueOr(0, c.FairShareTimeout) < 0:
		return errors.New("a preemption timeout is negative")
	case math.IsNaN(valueOr(0, c.FairShareThreshold)):
		return errors.New("the preemption threshold is not a number")
	}
	return cmp.Or(within("minimum", dims.check(c.Min)), within("maximum", dims.check(c.Max)))
}

// parents returns the names of the queues that cannot be leaves.
func (a Allocations) parents() map[string]bool {
	parents := map[string]bool{RootQueue: true}
	for name, config := range a.Queues {
		if config.Parent {
			parents[name] = true
		}
		for above := parentName(name); above != ""; above = parentName(above) {
			parents[above] = true
		}
	}
	return parents
}

// clone returns a copy that later changes by the caller do not reach.
func (a Allocations) clone() Allocations {
	queues := make(map[string]QueueConfig, len(a.Queues))
	for name, config := range a.Queues {
		queues[name] = config.clone()
	}
	return Allocations{queues, a.Defaults.clone(), maps.Clone(a.UserMaxApps), clonePointer(a.DefaultUserMaxApps)}
}

func (c QueueConfig) clone() QueueConfig {
	return QueueConfig{
		c.Parent, c.Policy, clonePointer(c.Weight), c.Min.clone(), c.Max.clone(),
		clonePointer(c.MaxRunningApps), clonePointer(c.MaxAMShare),
		clonePointer(c.MinShareTimeout), clonePointer(c.FairShareTimeout), clonePointer(c.FairShareThreshold),
	}
}

func checkQueueName(name string) error {
	parts := strings.Split(name, ".")
	switch {
	case parts[0] != RootQueue:
		return errors.New(`a full name starts with "root."`)
	case slices.Contains(parts, ""):
		return errors.New("a part of the name is empty")
	case strings.ContainsFunc(name, unicode.IsSpace):
		return errors.New("the name holds white space")
	}
	return nil
}

// parentName returns "" for the root.
func parentName(name string) string {
	return name[:max(strings.LastIndexByte(name, '.'), 0)]
}

// valueOr returns the first of the settings that is set, or else the fallback.
func valueOr[T any](fallback T, settings ...*T) T {
	if setting := cmp.Or(settings...); setting != nil {
		return *setting
	}
	return fallback
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
