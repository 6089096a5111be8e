package schedule

import (
	"math"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// probe returns the plan with a method that the benchmark bears, and the runs in turns that it took. Alone is a run without turns.
func (p Plan) probe(run RunFunc, alone Sample, threshold float64) (_ Plan, inTurns []Sample, err error) {
	for _, r := range alone {
		if r.Span.To.Sub(r.Span.From) > r.Timed*5/4 { // each stop wakes the runtime's other threads
			p = p.atLeast(report.AllCores, "it stops the timer in its loop")
		}
	}
	if p, err = p.probeThreads(run, alone, threshold); err != nil {
		return p, nil, err
	}
	return p.probeTurns(run, alone, threshold)
}

// probeThreads looks for work beside the benchmark's own, in a run too short to start a collection.
func (p Plan) probeThreads(run RunFunc, alone Sample, threshold float64) (Plan, error) {
	allocated, _ := alone[base].value(verdict.UnitBytes)
	onCandidate, _ := alone[candidate].value(verdict.UnitBytes)
	quiet := p.watched(min(p.iterations(shortRun), max(int(uncollected/max(allocated, onCandidate, 1)), 1)))
	quiet.Turn = 0
	for try := 1; p.Method == report.SharedCore; try++ {
		s, err := run(quiet)
		if err != nil {
			return p, err
		}
		parallel := func(r Run) bool {
			return r.Background > max(threshold, leastBackground, float64(wakingCost)/float64(r.Spent))
		}
		onBase, onCandidate := parallel(s[base]), parallel(s[candidate])
		if p = p.suited(s, threshold); !onBase && !onCandidate {
			break
		} else if try == probeTries || s[base].Spent > slowRun {
			p = p.atLeast(report.AllCores, who(onBase, onCandidate)+" runs in parallel")
		}
	}
	return p, nil
}

// probeTurns compares the cost in turns with that alone.
func (p Plan) probeTurns(run RunFunc, alone Sample, threshold float64) (_ Plan, inTurns []Sample, err error) {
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
		case try == probeTries && cheaper:
			return p.atLeast(report.Alternating, "its cost follows the clock"), inTurns, nil
		case try == probeTries:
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
