package verdict

import (
	"math"
	"slices"
	"sync"

	"github.com/aclements/go-moremath/stats"
)

// estimate is a location with a t-distributed error. With too few
// observations its standard error is NaN, and so is all that follows from it.
type estimate struct {
	center, stderr, freedom float64
	n                       int
	// mayBeChance keeps zero within the interval that is shown, whatever the error,
	// and mayHideHump keeps the row from being cleared.
	mayBeChance, mayHideHump bool
}

// interval leaves the given probability in each tail.
func (e estimate) interval(tail float64) (low, high float64) {
	if math.IsNaN(e.stderr) {
		return math.NaN(), math.NaN()
	}
	margin := e.stderr * criticalT(e.freedom, tail)
	return e.center - margin, e.center + margin
}

// p is the two-sided p-value against zero.
func (e estimate) p() float64 {
	switch {
	case math.IsNaN(e.stderr):
		return math.NaN()
	case e.center == 0:
		return 1
	case e.stderr == 0:
		return 0
	}
	return 2 * stats.TDist{V: e.freedom}.CDF(-math.Abs(e.center/e.stderr))
}

var criticalValues sync.Map // [2]float64{freedom, tail} to float64

// criticalT inverts the t distribution. That takes a search, and a report asks
// for the same few values again and again.
func criticalT(freedom, tail float64) float64 {
	key := [2]float64{math.Floor(freedom), tail}
	if t, ok := criticalValues.Load(key); ok {
		return t.(float64)
	}
	t := -stats.InvCDF(stats.TDist{V: key[0]})(tail)
	criticalValues.Store(key, t)
	return t
}

// robustMean is a t estimate of the mean, with two guards.
//
// The outer tenth at each end is pulled in to within reach of the rest, so that
// one stalled process does not cost dozens of further rounds. Cutting it off
// altogether would hide the second hump of a benchmark that has two.
//
// A few observations can also agree by luck, so the variance counts one more,
// which lies half the reach from the mean.
func robustMean(values []float64, reach float64) estimate {
	n := len(values)
	sorted := slices.Sorted(slices.Values(values))
	outer := (n + 4) / 10
	for i := range outer {
		sorted[i] = max(sorted[i], sorted[outer]-reach)
		sorted[n-1-i] = min(sorted[n-1-i], sorted[n-1-outer]+reach)
	}
	e := estimate{center: stats.Mean(sorted), stderr: math.NaN(), freedom: float64(n - 1), n: n}
	if n >= MinLayouts {
		squares := stats.Variance(sorted)*e.freedom + reach*reach/4
		e.stderr = math.Sqrt(squares / e.freedom / float64(n))
	}
	return e
}

// welch estimates the difference of two independent means.
func welch(base, candidate []float64) estimate {
	e := estimate{
		center: stats.Mean(candidate) - stats.Mean(base),
		stderr: math.NaN(),
		n:      min(len(base), len(candidate)),
	}
	if e.n < minUnpaired {
		return e
	}
	nb, nc := float64(len(base)), float64(len(candidate))
	vb, vc := stats.Variance(base)/nb, stats.Variance(candidate)/nc
	e.stderr, e.freedom = math.Sqrt(vb+vc), float64(e.n-1)
	if e.stderr > 0 {
		e.freedom = max(e.freedom, (vb+vc)*(vb+vc)/(vb*vb/(nb-1)+vc*vc/(nc-1)))
	}
	return e
}

// Median returns the middle value, or NaN for none. It leaves values in order.
func Median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return math.NaN()
	}
	values = inOrder(values)
	return (values[(n-1)/2] + values[n/2]) / 2
}

// inOrder returns the values sorted, in a copy unless they are already.
func inOrder(values []float64) []float64 {
	if !slices.IsSorted(values) {
		values = slices.Clone(values)
		slices.Sort(values)
	}
	return values
}
