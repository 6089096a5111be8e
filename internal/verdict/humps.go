package verdict

import (
	"math"

	"github.com/aclements/go-moremath/stats"
)

// Some code is much slower in some layouts than in the rest. It looks steady
// until both kinds have come up, and a t interval then says too much.

// DefaultHump is about the most that alignment has been seen to cost.
const DefaultHump = 0.30

// widestHump is the log ratio, about 1.5, past which no layout is to blame.
const widestHump = 0.4

// mayBeOneHump reports whether so few layouts could lean one way by chance.
func (r Rule) mayBeOneHump(logRatios []float64, center float64) bool {
	const enoughLayouts = 24
	signTestLevel := min(r.levels(4).flag, 0.002) // it can pass at four looks
	n, against, beyondLuck := len(logRatios), 0, true
	for _, logRatio := range logRatios {
		if logRatio*center <= 0 {
			against++
		}
		beyondLuck = beyondLuck && math.Abs(logRatio) > widestHump
	}
	return n <= enoughLayouts && (against > 0 || !beyondLuck) && stats.BinomialDist{N: n, P: 0.5}.CDF(float64(against)) > signTestLevel
}

// mayHideHump reports whether slow layouts, seen or not, could bring the mean loss up to the threshold.
//
// It bets on each layout's loss being under the threshold, at odds that would be
// fair if that were the mean. Such a stake seldom grows to 1/missRate, whatever the
// shape of the losses and however often one looks, so long as none is above the ceiling.
func (r Rule) mayHideHump(logRatios []float64, better Direction) bool {
	fair := better.loss(math.Log1p(better.loss(r.Threshold)))
	ceiling := math.Log1p(r.Hump)
	for _, logRatio := range logRatios {
		ceiling = max(ceiling, min(better.loss(logRatio), widestHump)) // or one long stall would never be lived down
	}
	if ceiling <= fair {
		return false
	}
	const bestOfFive = 1.25                                   // the bets mostly win together
	for _, share := range []float64{1, 0.8, 0.5, 0.25, 0.1} { // of the stake, that a layout at the ceiling would lose
		stake := 1.0
		for _, logRatio := range logRatios {
			stake *= 1 + share*(fair-min(better.loss(logRatio), ceiling))/(ceiling-fair)
		}
		if stake >= bestOfFive/missRate {
			return false
		}
	}
	return true
}
