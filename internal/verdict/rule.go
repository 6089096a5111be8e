package verdict

import (
	"math"
	"slices"
)

// DefaultThreshold is the smallest change that must not be missed, unless a project says otherwise.
const DefaultThreshold = 0.05

// looks are the numbers of layouts at which a row is judged. They grow
// geometrically, so that few looks share the error budget.
var looks = []int{6, 8, 11, 15, 20, 27, 36, 48, 64, 90, 128, 180, 256}

const (
	// MinLayouts and MaxLayouts are the first and the last look.
	MinLayouts = 6
	MaxLayouts = 256

	// falseAlarmRate bounds the chance that a report on a harmless patch flags
	// any row. It is split evenly over rows and looks.
	falseAlarmRate = 0.03
	// missRate bounds the chance that a change as large as the threshold is
	// called Same. It is split evenly over looks.
	missRate = 0.02
)

// IsLook reports whether a row that has this many layouts is due to be judged.
func IsLook(layouts int) bool { return slices.Contains(looks, layouts) }

// Rule holds what a verdict depends on besides the samples.
type Rule struct {
	// Threshold is the smallest change that must not be missed, as a fraction.
	Threshold float64
	// Rows counts the rows of the report that noise could flag.
	Rows int
}

// levels are the one-sided tail probabilities of one look at one row.
type levels struct{ flag, same float64 }

func (r Rule) levels(looks int) levels {
	return levels{
		flag: falseAlarmRate / 2 / float64(looks*max(r.Rows, 1)),
		same: missRate / float64(looks),
	}
}

// sequential allows for every planned look, and one more when time runs out.
func (r Rule) sequential() levels { return r.levels(len(looks) + 1) }

// judgeLogRatio applies the rule to an estimate of log(candidate/base).
func (r Rule) judgeLogRatio(e estimate, at levels, better Direction) Judgement {
	low, high := e.interval(at.flag)
	if e.inDoubt {
		low, high = min(low, 0), max(high, 0)
	}
	j := Judgement{Change: math.Expm1(e.center), Low: math.Expm1(low), High: math.Expm1(high), P: e.p(), N: e.n}
	sameLow, sameHigh := e.interval(at.same)
	switch {
	case better == Undeclared:
		j.Verdict = Unrated
	case (low > 0 || high < 0) && math.Abs(j.Change) > r.Threshold/2:
		j.Verdict = better.of(j.Change)
	case math.Expm1(sameLow) > -r.Threshold && math.Expm1(sameHigh) < r.Threshold:
		j.Verdict = Same
	default:
		j.Verdict = Unsure
	}
	return j
}

// of names a change that is known to be real.
func (d Direction) of(change float64) Verdict {
	if change*float64(d) > 0 {
		return Better
	}
	return Worse
}
