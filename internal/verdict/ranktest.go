package verdict

import (
	"slices"

	"github.com/aclements/go-moremath/mathx"
	"github.com/aclements/go-moremath/stats"
)

// RankTest gives benchstat's Mann-Whitney p-values, which are shown but never vote.
// The exact test is slow, and depends only on the ranking, so answers are kept.
type RankTest struct {
	known map[ranking]float64
	// untied holds the distribution of U without ties, which depends only on the two sizes.
	untied map[[2]int][]float64
	ways   []float64 // scratch space
}

type ranking struct {
	baseSize, candidateSize int
	// doubledU counts 2 for each pair in which the base is larger, and 1 for a tie.
	doubledU int
	// ties has a character for each distinct value, in order: how often it occurs.
	ties string
}

// P is two-sided. Like benchstat's, it can pass 1 if there are ties.
func (t *RankTest) P(base, candidate []float64) float64 {
	if t.known == nil {
		t.known, t.untied = map[ranking]float64{}, map[[2]int][]float64{}
	}
	r := rank(inOrder(base), inOrder(candidate))
	p, known := t.known[r]
	if known {
		return p
	}
	pairs := len(base) * len(candidate)
	// With two distinct values the library is quick, and its far tail is not quite the exact one.
	if len(r.ties) > 2 && r.doubledU != pairs && max(len(base), len(candidate)) <= stats.MannWhitneyTiesExactLimit {
		p = 2 * t.atMost(r, min(r.doubledU, 2*pairs-r.doubledU))
	} else if result, err := stats.MannWhitneyUTest(base, candidate, stats.LocationDiffers); err == nil {
		p = result.P
	} else {
		p = 1 // all the values are equal
	}
	t.known[r] = p
	return p
}

// rank merges two sorted samples.
func rank(a, b []float64) ranking {
	r := ranking{baseSize: len(a), candidateSize: len(b)}
	ties := make([]rune, 0, 64)
	for len(a)+len(b) > 0 {
		lower := a
		if len(a) == 0 || len(b) > 0 && b[0] < a[0] {
			lower = b
		}
		fromA, fromB := leading(a, lower[0]), leading(b, lower[0])
		r.doubledU += fromA * (2*(r.candidateSize-len(b)) + fromB)
		a, b, ties = a[fromA:], b[fromB:], append(ties, rune(fromA+fromB))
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

// atMost is the share of all ways to deal the values to the sides that give a doubled U of at most limit.
func (t *RankTest) atMost(r ranking, limit int) float64 {
	sizes, values := [2]int{r.baseSize, r.candidateSize}, r.baseSize+r.candidateSize
	var counts []float64
	if len(r.ties) < values {
		counts = t.countDeals(r, limit)
	} else if counts = t.untied[sizes]; counts == nil {
		counts = slices.Clone(t.countDeals(r, r.baseSize*r.candidateSize))
		t.untied[sizes] = counts
	}
	total := 0.0
	for _, n := range counts[:limit+1] {
		total += n
	}
	return total / mathx.Choose(values, r.baseSize)
}

// countDeals returns, in scratch space, how many deals give each doubled U up to limit. The library counts
// the same in maps, which takes milliseconds a row once there are ties, as with go test's four digits there are.
func (t *RankTest) countDeals(r ranking, limit int) []float64 {
	// ways[k*width+u] counts the deals so far that give the base k values and a doubled U of u.
	width, placed := limit+1, 0
	t.ways = append(t.ways[:0], make([]float64, (r.baseSize+1)*width)...)
	ways := t.ways
	ways[0] = 1
	for _, count := range r.ties {
		tied := int(count)
		// Downwards, so that each row is read before it is added to.
		for k := min(placed, r.baseSize); k >= max(0, placed-r.candidateSize); k-- {
			from := ways[k*width:][:min(width, 2*k*(placed-k)+1)]
			for taken := 1; taken <= min(tied, r.baseSize-k); taken++ {
				rise := taken * (2*(placed-k) + tied - taken)
				if rise > limit {
					continue
				}
				to, choices := ways[(k+taken)*width+rise:(k+taken+1)*width], mathx.Choose(tied, taken)
				for u, n := range from[:min(len(from), len(to))] {
					to[u] += n * choices
				}
			}
		}
		placed += tied
	}
	return ways[r.baseSize*width:]
}
