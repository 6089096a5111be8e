package schedcore

import (
	"math"
	"time"
)

// An Op is an operation whose duration the scheduler records.
type Op string

// The operations.
const (
	OpHeartbeat Op = "heartbeat" // one [Node.Heartbeat], with all that it does
	OpUpdate    Op = "update"    // one update pass, without preemption
	OpPreempt   Op = "preempt"   // one round of preemption
	OpAssign    Op = "assign"    // choosing and granting one container
	OpComplete  Op = "complete"  // freeing one finished container
)

type timings struct {
	heartbeat, update, preempt Timing
	assign, complete           Timing
}

// Durations returns how long each operation has taken, by the scheduler's
// clock, since [Scheduler.ResetDurations].
func (s *Scheduler) Durations() map[Op]Timing {
	return map[Op]Timing{
		OpHeartbeat: s.timings.heartbeat,
		OpUpdate:    s.timings.update,
		OpPreempt:   s.timings.preempt,
		OpAssign:    s.timings.assign,
		OpComplete:  s.timings.complete,
	}
}

// ResetDurations starts a new interval of measurement.
func (s *Scheduler) ResetDurations() { s.timings = timings{} }

// A Timing sums up the durations of one operation.
type Timing struct {
	Count           int64
	Total, Min, Max time.Duration
	sumOfSquares    float64
}

func (t *Timing) record(d time.Duration) {
	if t.Count == 0 || d < t.Min {
		t.Min = d
	}
	t.Max = max(t.Max, d)
	t.Count++
	t.Total += d
	t.sumOfSquares += float64(d) * float64(d)
}

// Mean is 0 if nothing was recorded.
func (t Timing) Mean() time.Duration { return t.Total / time.Duration(max(t.Count, 1)) }

// StdDev is the sample standard deviation, or 0 for fewer than two samples.
func (t Timing) StdDev() time.Duration {
	if t.Count < 2 {
		return 0
	}
	n, total := float64(t.Count), float64(t.Total)
	return time.Duration(math.Sqrt(max(t.sumOfSquares-total*total/n, 0) / (n - 1)))
}
