package verdict

import (
	"math"
	"slices"
)

// Paired judges the rounds of one row.
func (r Rule) Paired(unit string, better Direction, rounds []Round) Judgement {
	base, candidate := Sides(rounds)
	if step, floored := flooredUnits[unit]; floored || !allPositive(base, candidate) {
		differences := perLayout(rounds, func(r Round) float64 { return r.Candidate - r.Base })
		return r.judgeDifference(difference{
			estimate: robustMean(differences, 0),
			each:     differences, base: base, candidate: candidate, step: step,
		}, r.sequential(), better)
	}
	logRatios := perLayout(rounds, func(r Round) float64 { return math.Log(r.Candidate/r.Base) - r.Luck })
	e := robustMean(logRatios, r.Threshold)
	e.mayBeChance, e.mayHideHump = r.mayBeOneHump(logRatios, e.center), r.mayHideHump(logRatios, better)
	return r.judgeLogRatio(e, r.sequential(), better)
}

// Sides splits rounds into each side's values, in run order.
func Sides(rounds []Round) (base, candidate []float64) {
	base, candidate = make([]float64, len(rounds)), make([]float64, len(rounds))
	for i, r := range rounds {
		base[i], candidate[i] = r.Base, r.Candidate
	}
	return base, candidate
}

// Layouts counts the observations that rounds make up.
func Layouts(rounds []Round) int { return len(perLayout(rounds, func(Round) float64 { return 0 })) }

// perLayout reduces the rounds of each layout, which are adjacent, to one observation.
func perLayout(rounds []Round, measure func(Round) float64) []float64 {
	var observations, group []float64
	for i, r := range rounds {
		group = append(group, measure(r))
		if i+1 == len(rounds) || rounds[i+1].Layout != r.Layout {
			observations, group = append(observations, Pseudomedian(group)), group[:0]
		}
	}
	return observations
}

// Pseudomedian is the Hodges-Lehmann estimate: nearly as precise as the mean, and not moved by a stall.
func Pseudomedian(values []float64) float64 {
	var midpoints []float64
	for i, a := range values {
		for _, b := range values[i:] {
			midpoints = append(midpoints, (a+b)/2)
		}
	}
	return Median(midpoints)
}

func allPositive(base, candidate []float64) bool {
	return len(base) > 0 && len(candidate) > 0 && slices.Min(base) > 0 && slices.Min(candidate) > 0
}
