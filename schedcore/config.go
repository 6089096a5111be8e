package schedcore

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Config holds the switches that YARN keeps outside the allocation file.
// Start from [DefaultConfig].
type Config struct {
	// Dimensions cannot change once the scheduler is made.
	Dimensions Dimensions

	// The size of an ask is raised to Minimum, rounded up to a multiple of
	// Increment and capped at Maximum.
	Minimum, Increment, Maximum Resource

	// AssignMultiple lets one heartbeat assign several containers: while they
	// fit in half of what was free if DynamicMaxAssign is set, and otherwise up
	// to MaxAssign, where 0 or less is no limit.
	AssignMultiple   bool
	DynamicMaxAssign bool
	MaxAssign        int

	// SizeBasedWeight weighs an application by log2(1 + demanded MB), not 1.
	SizeBasedWeight bool

	// An application passes up NodeDelay times the number of nodes in offers
	// before it settles for a rack, then RackDelay times for any node. If either
	// is negative it never waits. Values above 1 count as 1.
	NodeDelay, RackDelay float64

	Reservation ReservationConfig
	Preemption  PreemptionConfig
}

// ReservationConfig says when an application may hold a node until there is
// room on it. The zero value puts no limit on that.
type ReservationConfig struct {
	// OnlyStarved requires the application to be below its fair share.
	OnlyStarved bool
	// MinIncrements is the least size, in increments of any one dimension.
	MinIncrements int
	// MaxNodeFraction limits one application's reservations, other than on
	// hosts that it named, to this part of the nodes. Zero is no limit.
	MaxNodeFraction float64
}

// PreemptionConfig says when containers are taken back for starved queues.
// The timeouts that make a queue starved are in its [QueueConfig].
type PreemptionConfig struct {
	Enabled bool
	// Interval is the least time between two rounds.
	Interval time.Duration
	// Utilization is the part of the cluster, in its most used dimension, that
	// must be exceeded.
	Utilization float64
	// KillAfter is how long an application has to give up a container itself.
	KillAfter time.Duration
}

// DefaultConfig returns the defaults of Hadoop 3.4.
func DefaultConfig() Config {
	return Config{
		Dimensions:       NewDimensions(),
		Minimum:          Resource{1024, 1},
		Increment:        Resource{1024, 1},
		Maximum:          Resource{8192, 4},
		DynamicMaxAssign: true,
		NodeDelay:        -1,
		RackDelay:        -1,
		Reservation:      ReservationConfig{OnlyStarved: true, MinIncrements: 2, MaxNodeFraction: 0.05},
		Preemption:       PreemptionConfig{Interval: 5 * time.Second, Utilization: 0.8, KillAfter: 15 * time.Second},
	}
}

// completed checks c and returns a copy that shares no memory with it.
func (c Config) completed() (Config, error) {
	dims := slices.Clone(c.Dimensions)
	if err := dims.validate(); err != nil {
		return c, err
	}
	if err := errors.Join(
		within("Minimum", dims.check(c.Minimum)),
		within("Increment", dims.check(c.Increment)),
		within("Maximum", dims.check(c.Maximum)),
	); err != nil {
		return c, err
	}
	c.Dimensions = dims
	c.Minimum = dims.complete(c.Minimum, 0)
	c.Increment = dims.complete(c.Increment, 1)
	c.Maximum = dims.complete(c.Maximum, Unbounded)
	if slices.Contains(c.Increment, 0) {
		return c, fmt.Errorf("an amount in Increment %v is zero", c.Increment)
	}
	if !c.Minimum.fitsIn(c.Maximum) {
		return c, fmt.Errorf("the Minimum %v is above the Maximum %v", c.Minimum, c.Maximum)
	}
	return c, nil
}

// normalize appends to size what an ask for the given amounts is granted.
func (c *Config) normalize(size, asked Resource) Resource {
	for d, step := range c.Increment {
		amount := c.Minimum[d]
		if d < len(asked) {
			amount = max(amount, asked[d])
		}
		if over := amount % step; over != 0 {
			amount = saturatingAdd(amount, step-over)
		}
		size = append(size, min(amount, c.Maximum[d]))
	}
	return size
}

// within prefixes an error, if there is one, with the place that it is about.
func within(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}
