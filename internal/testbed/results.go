package testbed

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// Results describes made-up output of go test -bench -benchmem.
type Results struct {
	Benchmarks, Samples int
	// Untied times have so many digits that no two are equal. Otherwise they have four, as a quick benchmark's do.
	Untied bool
	// TimeOnly leaves out bytes and allocations.
	TimeOnly bool
}

// Text gives each benchmark the same cost for every seed, but for noise and for a shift of a few percent in some.
func (r Results) Text(seed uint64) string {
	costs, noise := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 1))
	var b strings.Builder
	for i := range r.Benchmarks {
		if i%100 == 0 {
			fmt.Fprintf(&b, "goos: linux\ngoarch: amd64\npkg: example.com/m/p%d\ncpu: Some CPU\n", i/100)
		}
		cost, allocations := math.Pow(10, 1+5*costs.Float64()), costs.IntN(20)
		if noise.IntN(10) == 0 {
			cost *= 1 + 0.1*noise.Float64()
		}
		for range r.Samples {
			ns, digits, bytes := cost*(1+0.01*noise.NormFloat64()), 10, 48*allocations
			if !r.Untied {
				digits, bytes = 4, bytes+noise.IntN(1+allocations/8)
			}
			fmt.Fprintf(&b, "BenchmarkWork/case=%d-8   \t%8d\t%10.*f ns/op", i, int(1e9/cost), max(0, digits-1-int(math.Log10(ns))), ns)
			if !r.TimeOnly {
				fmt.Fprintf(&b, "\t%8d B/op\t%8d allocs/op", bytes, allocations)
			}
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// Events wraps one package's output as go test -json does, with each result split over two events.
func Events(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		for _, output := range strings.SplitAfterN(line, "\t", 2) {
			quoted, _ := json.Marshal(output) // a string always encodes
			fmt.Fprintf(&b, `{"Time":"2026-01-02T03:04:05.123456789Z","Action":"output","Package":"example.com/m","Output":%s}`+"\n", quoted)
		}
	}
	return b.String()
}
