package verdict

import (
	"math"
	"math/rand/v2"
	"testing"

	"golang.org/x/perf/benchmath"
)

func TestRankTestAgreesWithBenchmath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var test RankTest
	for i := range 20_000 {
		distinct, size := 2+random.IntN(3), 12
		if i%50 == 0 { // the library is slow on these
			distinct, size = 1<<random.IntN(8), 28
		}
		sample := func() *benchmath.Sample {
			values, shift := make([]float64, 1+random.IntN(size)), random.IntN(1+distinct/2)*random.IntN(2)
			for i := range values {
				values[i] = float64(shift + random.IntN(distinct))
			}
			return benchmath.NewSample(values, &benchmath.DefaultThresholds)
		}
		a, b := sample(), sample()
		if got, want := test.P(a.Values, b.Values), benchmath.AssumeNothing.Compare(a, b).P; math.Abs(got-want) > 1e-9 {
			t.Fatalf("%v and %v: got %v, want %v", a.Values, b.Values, got, want)
		}
	}
}
