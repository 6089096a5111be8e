package schedcore

import (
	"math"
	"math/bits"
	"slices"
)

// A Resource is an amount of each of a cluster's [Dimensions], in their order:
// Resource{2048, 1} is 2 GB and one core. Dimensions left off the end are zero,
// or unbounded in a limit. The scheduler copies every Resource it is given.
type Resource []int64

// The dimensions that every cluster has, as indexes into a [Resource].
const (
	Memory = iota // in MB
	VCores
)

// Unbounded is the amount that stands for no limit.
const Unbounded = math.MaxInt64

// The methods below take operands of equal length with no negative amounts,
// which Dimensions.complete ensures at the package's edge.

func (r Resource) clone() Resource { return slices.Clone(r) }

func (r Resource) add(other Resource) {
	for d, amount := range other {
		r[d] = saturatingAdd(r[d], amount)
	}
}

// addTimes adds n times other to r, with no temporary.
func (r Resource) addTimes(other Resource, n int) {
	for d, amount := range other {
		r[d] = saturatingAdd(r[d], saturatingMul(amount, int64(n)))
	}
}

func (r Resource) subtract(other Resource) {
	for d, amount := range other {
		r[d] -= amount
	}
}

func (r Resource) capAt(limit Resource) {
	for d, amount := range limit {
		r[d] = min(r[d], amount)
	}
}

func (r Resource) fill(amount int64) {
	for d := range r {
		r[d] = amount
	}
}

func (r Resource) fitsIn(limit Resource) bool {
	for d, amount := range r {
		if amount > limit[d] {
			return false
		}
	}
	return true
}

// ratio is r's part of whole in dimension d. Nothing of nothing is 0, not NaN,
// which would make orderings intransitive.
func (r Resource) ratio(whole Resource, d int) float64 {
	if r[d] == 0 {
		return 0
	}
	return float64(r[d]) / float64(whole[d])
}

// dominant returns the two dimensions in which r takes the largest part of
// whole. The earlier dimension wins a tie.
func (r Resource) dominant(whole Resource) (first, second int) {
	firstRatio, secondRatio := -1.0, -1.0
	for d := range r {
		switch ratio := r.ratio(whole, d); {
		case ratio > firstRatio:
			second, secondRatio = first, firstRatio
			first, firstRatio = d, ratio
		case ratio > secondRatio:
			second, secondRatio = d, ratio
		}
	}
	return first, second
}

func saturatingAdd(a, b int64) int64 {
	return int64(min(uint64(a)+uint64(b), Unbounded))
}

func saturatingMul(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 {
		return Unbounded
	}
	return int64(min(low, Unbounded))
}

// truncate converts with saturation, which Go's own conversion does not promise.
func truncate(amount float64) int64 {
	if amount >= Unbounded {
		return Unbounded
	}
	return int64(amount)
}
