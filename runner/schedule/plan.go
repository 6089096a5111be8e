package schedule

import (
	"math"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
)

// Plan is how a benchmark's rounds are run.
type Plan struct {
	Method report.Method
	// MethodNote and LengthNote give the reason for anything but short runs on a shared core.
	MethodNote, LengthNote string
	// Apart gives each run a process of its own, and InOrder runs all the benchmarks before this one, as go test would.
	Apart, InOrder bool
	// Collects is set if it keeps the collector busy. Short runs on a shared core then tell the runtime
	// that it has one CPU: threads that wait for each other there would make them thrice as noisy.
	Collects bool
	// Length is the timed part of one run.
	Length time.Duration
	// PerOp is each side's timed seconds per iteration, and Untimed what the slower spends besides.
	PerOp   [2]float64
	Untimed float64
	// Setup is what a run takes apart from its iterations, and SetupEnd marks its end on each side.
	Setup    time.Duration
	SetupEnd [2]int
	// Cold is what a process's first run costs more than the next.
	Cold time.Duration
	// Crowding is the share that turns add to its cost, and so may take from a change.
	Crowding float64
}

var slowness = map[report.Method]int{report.SharedCore: 0, report.AllCores: 1, report.Alternating: 2}

// atLeast returns the plan with a method that takes no more shortcuts than this one. The first reason stands.
func (p Plan) atLeast(method report.Method, reason string) Plan {
	if slowness[method] > slowness[p.Method] {
		p.Method, p.MethodNote = method, reason
		if method == report.AllCores {
			p.Length = max(p.Length, allCoresRun)
		}
	}
	return p
}

// iterations returns the count for a run of this length. Both sides get the
// same, so the quicker may fall short if they differ severalfold.
func (p Plan) iterations(length time.Duration) int {
	quicker, slower := min(p.PerOp[base], p.PerOp[candidate]), max(p.PerOp[base], p.PerOp[candidate])
	patience := min(8*length, max(2*length, 2*fullRun))
	n := min(length.Seconds()/quicker, patience.Seconds()/(slower+p.Untimed))
	return int(min(max(math.Round(n), 1), maxIterations))
}

// request asks for a run of this many iterations, by the plan's method.
func (p Plan) request(iterations int) Request {
	r := Request{OneCore: p.Method == report.SharedCore, Apart: p.Apart}
	for _, side := range sides {
		r.Efforts[side] = harness.Effort{Iterations: iterations, Expected: duration(p.PerOp[side] * float64(iterations)), SetupEnd: p.SetupEnd[side]}
		r.Efforts[side].OneProc = r.OneCore && p.Collects && p.Length < LongRun/2
	}
	switch {
	case p.Method == report.Alternating:
	case r.Efforts[base].Expected >= LongRun/2, !r.OneCore:
		r.Turn = longTurn
	default:
		r.Turn = shortTurn
	}
	return r
}

// watched is a request that shows whether the method suits the benchmark.
func (p Plan) watched(iterations int) Request {
	r := p.request(iterations)
	r.Watch = true
	for _, side := range sides {
		r.Efforts[side].OneThread, r.Efforts[side].OneProc = r.OneCore, false
	}
	return r
}

// warmUp is the iterations that bring a process to where go test's earlier runs would have, or 0 if that does not matter.
// Apart there is none, since go test calls a benchmark with b.Loop only once, and some cannot be called again.
func (p Plan) warmUp() int {
	if p.Apart || p.Length >= slowRun && p.Cold < p.Length/10 {
		return 0
	}
	return p.iterations(min(p.Length, noisyRun) / 4)
}

// RoundCost is roughly how long one round takes.
func (p Plan) RoundCost() time.Duration {
	return 2*p.Setup + duration((p.PerOp[base]+p.PerOp[candidate]+2*p.Untimed)*float64(p.iterations(p.Length)))
}

// suited returns the plan with the method that a watched sample calls for.
func (p Plan) suited(s Sample, threshold float64) Plan {
	waits := func(r Run) bool { return r.Idle >= 2 && float64(r.Idle) >= mostIdle*float64(r.Glances) }
	if waits(s[base]) || waits(s[candidate]) {
		return p.atLeast(report.Alternating, who(waits(s[base]), waits(s[candidate]))+" sleeps or waits")
	}
	if p.Method != report.SharedCore || max(s[base].Spent, s[candidate].Spent) < LongRun/2 { // too few collections to go by
		return p
	}
	b, c, most, work := s[base].Background, s[candidate].Background, max(threshold, leastBackground), " runs in parallel"
	if p.Collects {
		most, work = mostBackground, " keeps the collector busy on other threads"
	}
	if b > most || c > most {
		return p.atLeast(report.AllCores, who(b > most, c > most)+work)
	}
	// Work that would go on beside it counts in full here, so the sides must have about as much.
	d := p.dilution(s)
	if d.Dilution*math.Abs(d.Diluent) > threshold || math.Abs(c-b-d.Diluent*max(b, c)) > max(mostUneven*threshold, min(b, c)/3) {
		return p.atLeast(report.AllCores, "the sides give other threads different work")
	}
	return p
}

// dilution reads from a watched sample how much of the work on a shared core would go on beside the
// benchmark if it had them all, and how the candidate changes that. A short one has too few collections to tell.
func (p Plan) dilution(s Sample) (d verdict.Doubt) {
	if p.Method != report.SharedCore || max(s[base].Spent, s[candidate].Spent) < LongRun/2 {
		return d
	}
	d.Dilution = offloadedPerBackground * max(s[base].Background, s[candidate].Background)
	onBase, _ := s[base].value(verdict.UnitBytes)
	if onCandidate, _ := s[candidate].value(verdict.UnitBytes); p.Collects {
		d.Diluent = (onCandidate - onBase) / max(onBase, onCandidate, 1)
	}
	return d
}

func who(onBase, onCandidate bool) string {
	switch {
	case onBase && onCandidate:
		return "it"
	case onBase:
		return "the base"
	}
	return "the candidate"
}
