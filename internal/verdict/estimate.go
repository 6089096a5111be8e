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

// trimmedMean is Yuen's estimate with a tenth cut from each end, so that one
// stalled process does not cost dozens of further rounds. A few observations
// can agree by luck when the noise has humps, so the variance counts one more,
// which lies priorSpread from the rest.
func trimmedMean(values []float64, priorSpread float64) estimate {
	n := len(values)
	if n == 0 {
		return estimate{center: math.NaN(), stderr: math.NaN()}
	}
	sorted := slices.Sorted(slices.Values(values))
	cut := n / 10
	kept := sorted[cut : n-cut]
	e := estimate{center: stats.Mean(kept), stderr: math.NaN(), freedom: float64(len(kept) - 1), n: n}
	if n < MinLayouts {
		return e
	}
	for i := range cut {
		sorted[i], sorted[n-1-i] = kept[0], kept[len(kept)-1]
	}
	squares := stats.Variance(sorted)*float64(n-1) + priorSpread*priorSpread
	e.stderr = math.Sqrt(squares / float64(len(kept)*(len(kept)-1)))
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
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
