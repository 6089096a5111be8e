package unpaired

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// rankTest gives benchstat's Mann-Whitney p-values. The exact test is slow, and
// depends only on the sizes, the pattern of ties and the sum of ranks, so answers are kept.
type rankTest struct{ known map[ranking]float64 }

type ranking struct {
	baseSize, doubledRankSum int
	// ties has a character for each distinct value, in order: how often it occurs.
	ties string
}

func (t *rankTest) p(base, candidate []float64) float64 {
	// NewSample sorts in place, and the rows keep run order.
	a := benchmath.NewSample(slices.Clone(base), &benchmath.DefaultThresholds)
	b := benchmath.NewSample(slices.Clone(candidate), &benchmath.DefaultThresholds)
	key := rank(a.Values, b.Values)
	p, known := t.known[key]
	if !known {
		if t.known == nil {
			t.known = map[ranking]float64{}
		}
		p = min(benchmath.AssumeNothing.Compare(a, b).P, 1) // ties with unequal sizes can push it past 1
		t.known[key] = p
	}
	return p
}

// rank merges two sorted samples.
func rank(a, b []float64) ranking {
	r := ranking{baseSize: len(a)}
	var ties []rune
	for placed := 0; len(a)+len(b) > 0; {
		value := slices.Min(slices.Concat(a[:min(1, len(a))], b[:min(1, len(b))]))
		fromA, fromB := leading(a, value), leading(b, value)
		r.doubledRankSum += fromA * (2*placed + fromA + fromB + 1)
		a, b, placed, ties = a[fromA:], b[fromB:], placed+fromA+fromB, append(ties, rune(fromA+fromB))
	}
	r.ties = string(ties)
	return r
}

func leading(sorted []float64, value float64) int {
	n := 0
	for n < len(sorted) && sorted[n] == value {
		n++
	}
	return n
}
