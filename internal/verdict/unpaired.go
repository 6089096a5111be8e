package verdict

import (
	"math"
	"slices"
)

// minUnpaired is the fewest samples a side whose spread says anything.
const minUnpaired = 3

// Unpaired judges two independent samples, once. The change is that of the
// medians, as benchstat gives it, and the p-value is left to the caller.
func (r Rule) Unpaired(unit string, better Direction, base, candidate []float64) Judgement {
	baseMedian, candidateMedian := Median(base), Median(candidate)
	if step, floored := flooredUnits[unit]; floored || !allPositive(base, candidate) {
		e := welch(base, candidate)
		e.center = candidateMedian - baseMedian
		each := make([]float64, len(candidate))
		for i, value := range candidate {
			each[i] = value - baseMedian
		}
		d := difference{e, each, base, candidate, step}
		j := r.judgeDifference(d, r.levels(1), better)
		// A loss that is inconsistent, or in a minority of the samples, is not thereby none.
		needed, sign := max(step, r.Threshold*math.Abs(baseMedian)), -float64(better)
		low, high := welch(base, candidate).interval(r.levels(1).same)
		meanLoss := sign * (low + high) / 2
		if j.Verdict == Same && !d.flickers() && (sign*e.center >= needed || meanLoss >= needed && low*high > 0) {
			return j.undecided()
		}
		return j
	}
	j := r.judgeLogRatio(welch(logs(base), logs(candidate)), r.levels(1), better)
	meanChange := j.Change
	j.Change = candidateMedian/baseMedian - 1
	j.Low, j.High = math.Min(j.Low, j.Change), math.Max(j.High, j.Change)
	// The interval is about the means. A flag needs the medians to agree.
	if j.Verdict.Changed() && (j.Change*meanChange <= 0 || math.Abs(j.Change) <= r.Threshold/2) {
		j.Verdict = Unsure
	}
	if j.Verdict == Same && -float64(better)*j.Change >= r.Threshold {
		return j.undecided()
	}
	return j
}

// undecided keeps the figures and nothing that was concluded from them.
func (j Judgement) undecided() Judgement {
	return Judgement{Verdict: Unsure, Change: j.Change, Low: j.Low, High: j.High, P: j.P, N: j.N}
}

func logs(values []float64) []float64 {
	out := slices.Clone(values)
	for i, v := range out {
		out[i] = math.Log(v)
	}
	return out
}
