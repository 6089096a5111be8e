package verdict

import (
	"math"
	"slices"
)

// DefaultThreshold is the smallest change that must not be missed, unless a project says otherwise.
const DefaultThreshold = 0.05

// looks are the numbers of layouts at which a row is judged. They grow
// geometrically, so that few looks share the error budget.
var looks = []int{6, 9, 12, 16, 20, 24, 30, 38, 48, 64, 90, 128, 180, 256}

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

// LastLook is how many of a row's layouts were judged at its last look. Before the first, nothing can be decided, so all may be.
func LastLook(layouts int) int {
	if i, found := slices.BinarySearch(looks, layouts); !found && i > 0 {
		return looks[i-1]
	}
	return layouts
}

// Rule holds what a verdict depends on besides the samples.
type Rule struct {
	// Threshold is the smallest change that must not be missed, as a fraction.
	Threshold float64
	// Rows counts the rows of the report that noise could flag.
	Rows int
	// Hump is how much slower the candidate is taken to be, at most, in layouts that have not come up.
	Hump float64
	// Doubt widens the interval of a ratio.
	Doubt Doubt
}

// Doubt is how far the true log ratio may lie below and above that of the samples, however many there are.
type Doubt struct {
	Below, Above float64
	// The samples may hold up to a share Dilution of work that does not count, and that is alike on both sides.
	Dilution float64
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
	interval := func(tail float64) (low, high float64) {
		low, high = e.interval(tail)
		low, high = low-r.Doubt.Below, high+r.Doubt.Above
		return math.Expm1(low + min(low, 0)*r.Doubt.Dilution), math.Expm1(high + max(high, 0)*r.Doubt.Dilution)
	}
	j := Judgement{Change: math.Expm1(e.center), StdErr: e.stderr, P: e.p(), N: e.n}
	if j.Low, j.High = interval(at.flag); e.mayBeChance {
		j.Low, j.High = min(j.Low, 0), max(j.High, 0)
	}
	sameLow, sameHigh := interval(at.same)
	// Without the margin, a real change of well under half the threshold would often pass that by noise.
	moved := (j.Low > 0 || j.High < 0) && math.Abs(j.Change)-1.5*e.stderr > r.Threshold/2
	j.Cleared = better != Undeclared && max(better.loss(sameLow), better.loss(sameHigh)) < r.Threshold && !e.mayHideHump
	switch {
	case better == Undeclared:
		j.Verdict = Unrated
	case moved && better.of(j.Change) == Worse:
		j.Verdict, j.Cleared = Worse, false
	case moved && j.Cleared:
		j.Verdict = Better
	case j.Cleared && sameLow > -r.Threshold && sameHigh < r.Threshold:
		j.Verdict = Same
	default:
		j.Verdict = Unsure
	}
	return j
}

// loss turns a change so that worse is positive.
func (d Direction) loss(change float64) float64 { return -float64(d) * change }

// of names a change that is known to be real.
func (d Direction) of(change float64) Verdict {
	if change*float64(d) > 0 {
		return Better
	}
	return Worse
}
