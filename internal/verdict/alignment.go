package verdict

import (
	"math"
	"math/big"

	"github.com/aclements/go-moremath/stats"
)

// A hot loop can run a third slower when its function starts in the second half
// of a cache line. A layout tosses that coin for each function on each side, so
// the sides often differ by luck alone. Once the function is known, its luck can
// be taken out of every layout. That leaves the mean where it was, since the
// coin is fair, and spares hundreds of rounds.

// Placement has, for each side of one layout, a bit set for each function that starts in mid-line.
type Placement [2]*big.Int

const (
	// leastToExplain is how many layouts it takes to tell one function from thousands that match by chance.
	leastToExplain = 20
	// chanceMatch bounds the chance of blaming any function for Gaussian noise.
	chanceMatch  = 1e-4
	mostCulprits = 3
	// leastShare of the layouts must have a function in each half of the line.
	leastShare = 0.25
)

// Align sets the Luck of rounds, given the placement of each of their layouts
// in order. It returns the functions to blame, of those numbered below a count.
func Align(rounds []Round, placements []Placement, functions int) (culprits []int) {
	left := perLayout(rounds, func(r Round) float64 { return math.Log(r.Candidate / r.Base) })
	luck := make([]float64, len(left))
	for functions > 0 && len(left) >= leastToExplain && len(culprits) < mostCulprits {
		best, culprit := fit{}, 0
		for function := range functions {
			if f := fitPlacement(left, placements, function); f.explained > best.explained {
				best, culprit = f, function
			}
		}
		// This is the F test of a fit with two terms.
		unexplained := 1 - best.explained/(stats.Variance(left)*float64(len(left)-1))
		if p := math.Pow(max(unexplained, 0), float64(len(left)-3-2*len(culprits))/2); !(p*float64(functions) < chanceMatch) {
			break
		}
		culprits = append(culprits, culprit)
		for i, placement := range placements {
			for side, bits := range placement {
				share := best.effect[side] * (float64(bits.Bit(culprit)) - 0.5)
				left[i], luck[i] = left[i]-share, luck[i]+share
			}
		}
	}

	layout := 0
	for i := range rounds {
		if i > 0 && rounds[i].Layout != rounds[i-1].Layout {
			layout++
		}
		rounds[i].Luck = luck[layout]
	}
	return culprits
}

// fit is a least-squares fit of log ratios to one function's placement on each side.
type fit struct {
	effect [2]float64
	// explained is the sum of squares that it accounts for.
	explained float64
}

func fitPlacement(logRatios []float64, placements []Placement, function int) (f fit) {
	var sumA, sumB, sumY, ab, ay, by float64
	for i, y := range logRatios {
		a, b := float64(placements[i][0].Bit(function)), float64(placements[i][1].Bit(function))
		sumA, sumB, sumY = sumA+a, sumB+b, sumY+y
		ab, ay, by = ab+a*b, ay+a*y, by+b*y
	}
	// The ridge keeps it solvable for a function that one side lacks, or that both always place alike.
	const ridge = 1e-3
	n := float64(len(logRatios))
	aa, bb := sumA-sumA*sumA/n+ridge, sumB-sumB*sumB/n+ridge
	ab, ay, by = ab-sumA*sumB/n, ay-sumA*sumY/n, by-sumB*sumY/n
	determinant := aa*bb - ab*ab
	f.effect = [2]float64{(ay*bb - by*ab) / determinant, (by*aa - ay*ab) / determinant}
	// A coin that has nearly always fallen one way would explain a stall, and then shift every other layout by half of it.
	lopsided := func(heads float64) bool { return heads > 0 && min(heads, n-heads) < leastShare*n }
	if lopsided(sumA) || lopsided(sumB) {
		return fit{}
	}
	f.explained = f.effect[0]*ay + f.effect[1]*by
	return f
}
