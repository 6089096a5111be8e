package verdict

import (
	"slices"
	"testing"
)

func TestUnpairedLossInSomeSamplesIsNotSame(t *testing.T) {
	some := func(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }
	for name, c := range map[string]struct {
		unit            string
		base, candidate []float64
		want            Verdict
	}{
		"in a minority":      {UnitAllocs, some(20, 2), append(some(12, 2), some(8, 200)...), Unsure},
		"in a bare majority": {UnitBytes, some(20, 100), append(some(8, 100), some(12, 200)...), Unsure},
		"one stray":          {UnitBytes, some(20, 100), append(some(19, 100), 900), Same},
		"in the median":      {UnitTime, some(100, 100), append(some(45, 94), some(55, 107)...), Unsure},
	} {
		if got := (Rule{Threshold: DefaultThreshold}).Unpaired(c.unit, LowerIsBetter, c.base, c.candidate); got.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
