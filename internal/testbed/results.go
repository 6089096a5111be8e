package testbed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// Results makes up the output of go test -bench -benchmem. Each benchmark's cost is
// the same for every seed, but for noise and for a shift of a few percent in some.
// Like real ones, the figures have few digits, so that many are equal.
func Results(seed uint64, benchmarks, samples int) string {
	costs, noise := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 1))
	var b strings.Builder
	for i := range benchmarks {
		if i%100 == 0 {
			fmt.Fprintf(&b, "goos: linux\ngoarch: amd64\npkg: example.com/m/p%d\ncpu: Some CPU\n", i/100)
		}
		cost, allocations := math.Pow(10, 1+5*costs.Float64()), costs.IntN(20)
		if noise.IntN(10) == 0 {
			cost *= 1 + 0.1*noise.Float64()
		}
		for range samples {
			ns := cost * (1 + 0.01*noise.NormFloat64())
			decimals := max(0, 3-int(math.Log10(ns)))
			fmt.Fprintf(&b, "BenchmarkWork/case=%d-8   \t%8d\t%10.*f ns/op\t%8d B/op\t%8d allocs/op\n",
				i, int(1e9/cost), decimals, ns, 48*allocations+noise.IntN(1+allocations/8), allocations)
		}
	}
	return b.String()
}
