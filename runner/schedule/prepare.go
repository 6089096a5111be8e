package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// size fits the plan to runs of each side alone. It returns the last of them.
func (p Plan) size(run RunFunc) (Plan, Sample, error) {
	alone := p.atLeast(report.Alternating, "")
	longest := func(s Sample) time.Duration { return max(s[base].Spent, s[candidate].Spent) }
	var runs []Sample
	for n := 1; ; {
		r := alone.request(n)
		if len(runs) > 0 {
			for _, side := range sides {
				r.Efforts[side].Expected = duration(runs[len(runs)-1][side].cost() * float64(n))
			}
		}
		s, err := run(r)
		if err != nil {
			return p, s, err
		}
		runs = append(runs, s)
		// The iterations have to outweigh what comes once. A first run is cold, so the second may be the least.
		least := min(longest(runs[0]), longest(runs[min(1, len(runs)-1)]))
		untimed := max(s[base].Elapsed-runs[0][base].Elapsed, s[candidate].Elapsed-runs[0][candidate].Elapsed)
		if n == maxIterations || n == 1 && longest(s) >= time.Second || // go test would stop here too
			n > 1 && (longest(s) >= max(least*3/2, shortRun/3) || untimed > LongRun/2) {
			return p.fitted(runs), s, nil
		}
		growth := min(int(shortRun/2/max(longest(s), untimed, 1)), 1000)
		n = min(n*max(growth, min(2*n, 16)), maxIterations)
	}
}

// fitted splits the cost of runs of rising length into a part per run and a part per iteration.
func (p Plan) fitted(runs []Sample) Plan {
	var once [2]time.Duration
	for _, side := range sides {
		first, last := runs[0][side], runs[len(runs)-1][side]
		setup := time.Duration(slices.Min(each(runs, func(s Sample) float64 { return float64(s[side].Elapsed - s[side].Spent) })))
		p.Setup, p.SetupEnd[side], p.PerOp[side] = max(p.Setup, setup), last.SetupEnd, max(last.cost(), 1e-12)
		p.Untimed = max(p.Untimed, (last.Elapsed-last.Spent-setup).Seconds()/float64(last.Iterations)/2)
		allocated, _ := last.value(verdict.UnitBytes)
		p.Collects = p.Collects || allocated/last.cost() > collectingRate
		if len(runs) == 1 {
			continue
		}
		least := min(first.Spent, runs[1][side].Spent)
		p.PerOp[side] = max(last.Spent-least, last.Spent/4, 1).Seconds() / float64(last.Iterations-1)
		once[side] = max(least-duration(2*p.PerOp[side]), 0) // one more iteration allows for noise
		p.Cold = max(p.Cold, first.Spent-once[side]-duration(p.PerOp[side]))
	}
	larger := max(once[base], once[candidate])
	uneven := (once[base] - once[candidate]).Abs() - larger/3 // single runs differ by that much
	amortised := max(float64(larger)/onceShare, float64(uneven)/unevenOnceShare)
	// Where starting costs much, a longer run costs little more.
	p.Length = min(max(shortRun, time.Duration(amortised), min(p.Setup/2, slowRun), duration(min(p.PerOp[base], p.PerOp[candidate]))), fullRun)
	if p.Collects {
		p.Length = max(p.Length, noisyRun)
	}
	return p
}

// probe tries the plan's method, and returns the plan that the benchmark bears. Alone is a run without turns.
func (p Plan) probe(run RunFunc, alone Sample, threshold float64) (_ Plan, inTurns []Sample, err error) {
	for _, r := range alone {
		if r.Span.To.Sub(r.Span.From) > r.Timed*5/4 { // each stop wakes the runtime's other threads
			p = p.atLeast(report.AllCores, "it stops the timer in its loop")
		}
	}
	const tries = 4 // the machine may have changed its pace between the two runs, or a collection have come
	// A run with no collection shows whether it has other work to do beside itself.
	allocated, _ := alone[base].value(verdict.UnitBytes)
	onCandidate, _ := alone[candidate].value(verdict.UnitBytes)
	quiet := p.watched(min(p.iterations(shortRun), max(int(uncollected/max(allocated, onCandidate, 1)), 1)))
	quiet.Turn = 0
	for try := 1; p.Method == report.SharedCore; try++ {
		s, err := run(quiet)
		if err != nil {
			return p, nil, err
		}
		parallel := func(r Run) bool {
			return r.Background > max(threshold, leastBackground, float64(wakingCost)/float64(r.Spent))
		}
		onBase, onCandidate := parallel(s[base]), parallel(s[candidate])
		if p = p.suited(s, threshold); !onBase && !onCandidate {
			break
		} else if try == tries || s[base].Spent > slowRun {
			p = p.atLeast(report.AllCores, who(onBase, onCandidate)+" runs in parallel")
		}
	}
	n, least := p.iterations(p.Length), math.Inf(1)
	cheaper, dearer := true, true // in every try so far
	for try := 1; p.Method != report.Alternating; try++ {
		s, err := run(p.watched(n))
		if err != nil {
			return p, nil, err
		}
		inTurns = append(inTurns, s)
		levels := each(sides[:], func(side report.Side) float64 {
			if p.Method == report.SharedCore { // alone may have been timed by the wall clock
				alone[side].Spent = alone[side].Busy
			}
			return s[side].cost() / alone[side].cost()
		})
		cheaper, dearer = cheaper && slices.Min(levels) < leastInTurns, dearer && slices.Max(levels) > mostInTurns
		least = min(least, slices.Max(levels))
		switch suited := p.suited(s, threshold); {
		case suited.Method != p.Method:
			return suited, inTurns, nil
		case !cheaper && !dearer:
			p.Crowding = min(max(least, 1), mostInTurns) - 1
			return p, inTurns, nil
		case try == tries && cheaper:
			return p.atLeast(report.Alternating, "its cost follows the clock"), inTurns, nil
		case try == tries:
			return p.atLeast(report.Alternating, "the sides crowd each other out of the cache"), inTurns, nil
		}
		whole := p.watched(n)
		whole.Turn = 0
		if alone, err = run(whole); err != nil {
			return p, nil, err
		}
	}
	return p, inTurns, nil
}
