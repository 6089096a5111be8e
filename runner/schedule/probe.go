package schedule

import (
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

const crowded = "the sides crowd each other out of the cache"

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
	return p.probeTurns(run, threshold)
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

// probeTurns compares the cost in turns with that of whole runs.
func (p Plan) probeTurns(run RunFunc, threshold float64) (_ Plan, inTurns []Sample, err error) {
	least := leastProbes
	if p.RoundCost() > LongRun { // its turns are long, and its runs steady
		least = 1
	}
	var whole []Sample
	for r := p.watched(p.iterations(p.Length)); p.Method != report.Alternating; {
		s, err := run(r)
		if err != nil {
			return p, nil, err
		}
		if inTurns = append(inTurns, s); p.suited(s, threshold).Method != p.Method {
			return p.suited(s, threshold), inTurns, nil
		}
		uninterrupted := r
		uninterrupted.Turn = 0
		if s, err = run(uninterrupted); err != nil {
			return p, nil, err
		}
		whole = append(whole, s)
		levels := each(sides[:], func(side report.Side) float64 {
			cost := func(s Sample) float64 { return s[side].cost() }
			return verdict.Median(each(inTurns, cost)) / verdict.Median(each(whole, cost))
		})
		switch cheaper, dearer := slices.Min(levels) < leastInTurns, slices.Max(levels) > mostInTurns; {
		case !cheaper && !dearer && len(whole) >= least:
			p.Crowding = max(slices.Max(levels)-1, 0)
			return p, inTurns, nil
		case len(whole) < least*probeTries:
		case dearer:
			p = p.atLeast(report.Alternating, crowded)
		default:
			p = p.atLeast(report.Alternating, "its cost follows the clock")
		}
	}
	return p, inTurns, nil
}
