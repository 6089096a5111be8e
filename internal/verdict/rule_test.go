package verdict

import (
	"math"
	"testing"
)

func ruleFor(rows int) Rule { return Rule{Threshold: DefaultThreshold, Rows: rows, Hump: DefaultHump} }

// cycle makes n rounds, each on a layout of its own, by repeating the values.
func cycle(n int, base, candidate []float64) []Round {
	rounds := make([]Round, n)
	for i := range rounds {
		rounds[i] = Round{Layout: i, Base: base[i%len(base)], Candidate: candidate[i%len(candidate)]}
	}
	return rounds
}

func TestPaired(t *testing.T) {
	type values = []float64
	for name, c := range map[string]struct {
		unit            string
		better          Direction
		base, candidate values
		want            Verdict
	}{
		"slower":                     {UnitTime, LowerIsBetter, values{100, 101}, values{120, 119, 121}, Worse},
		"faster":                     {UnitTime, LowerIsBetter, values{100, 101}, values{80, 79, 81}, Better},
		"real but under half":        {UnitTime, LowerIsBetter, values{100}, values{102}, Same},
		"too noisy":                  {UnitTime, LowerIsBetter, values{100, 150}, values{160, 90, 120}, Unsure},
		"a rate rises":               {"items/s", HigherIsBetter, values{100}, values{200}, Better},
		"an undeclared unit doubles": {"widgets", Undeclared, values{100}, values{200}, Unrated},
		"no allocations":             {UnitAllocs, LowerIsBetter, values{0}, values{0}, Same},
		"a first allocation":         {UnitAllocs, LowerIsBetter, values{0}, values{1}, Worse},
		"the last allocation goes":   {UnitAllocs, LowerIsBetter, values{1}, values{0}, Better},
		"a true 9.99":                {UnitAllocs, LowerIsBetter, values{9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 10}, values{10}, Same},
		"one more in a hundred":      {UnitAllocs, LowerIsBetter, values{100}, values{101}, Same},
		"exactly the threshold":      {UnitAllocs, LowerIsBetter, values{100}, values{105}, Worse},
		"under eight bytes":          {UnitBytes, LowerIsBetter, values{0}, values{7}, Same},
		"stray bytes now and then":   {UnitBytes, LowerIsBetter, values{0}, values{0, 0, 5000}, Same},
		"a negative custom value":    {"score", HigherIsBetter, values{-10}, values{-20}, Worse},
	} {
		if j := ruleFor(12).Paired(c.unit, c.better, cycle(44, c.base, c.candidate)); j.Verdict != c.want {
			t.Errorf("%s: got %+v, want %s", name, j, c.want)
		}
	}
}

func TestRoundsOnOneLayoutAreOneObservation(t *testing.T) {
	rounds := cycle(50, []float64{100}, []float64{115})
	for i := range rounds {
		rounds[i].Layout = i / 25
	}
	j := ruleFor(1).Paired(UnitTime, LowerIsBetter, rounds)
	if j.Verdict != Unsure || j.N != 2 || !math.IsNaN(j.Low) || math.Abs(j.Change-0.15) > 1e-9 {
		t.Errorf("got %+v, want +15%% from two observations, with no interval and no verdict", j)
	}
}

func TestMoreRowsWidenTheInterval(t *testing.T) {
	rounds := cycle(11, []float64{100, 103}, []float64{106, 104, 109})
	few, many := ruleFor(1).Paired(UnitTime, LowerIsBetter, rounds), ruleFor(2000).Paired(UnitTime, LowerIsBetter, rounds)
	if few.Verdict != Worse || many.Verdict != Unsure || many.Low >= few.Low || many.High <= few.High || many.P != few.P {
		t.Errorf("one row: %+v\n2,000 rows: %+v", few, many)
	}
}

func TestUnpaired(t *testing.T) {
	six := []float64{100, 101, 99, 100.5, 99.5, 100.2}
	slower := []float64{120, 121, 119, 120.5, 119.5, 120.2}
	rule := ruleFor(2000)
	if j := rule.Unpaired(UnitTime, LowerIsBetter, six, slower); j.Verdict != Worse || j.Low > j.Change || j.High < j.Change {
		t.Errorf("six samples a side among 2,000 rows: %+v", j)
	}
	if j := rule.Unpaired(UnitTime, LowerIsBetter, six, six); j.Verdict != Same {
		t.Errorf("equal samples: %+v", j)
	}
	if j := rule.Unpaired(UnitTime, LowerIsBetter, six[:1], slower[:1]); j.Verdict != Unsure {
		t.Errorf("one sample a side: %+v", j)
	}
}

func TestWhatClearsARow(t *testing.T) {
	type values = []float64
	for name, c := range map[string]struct {
		layouts   int
		candidate values
		doubt     Doubt
		want      Verdict
		cleared   bool
	}{
		"steady, but a slow layout may be yet to come": {16, values{100}, Doubt{}, Unsure, false},
		"steady for long enough":                       {22, values{100}, Doubt{}, Same, true},
		"a large gain outweighs any slow layout":       {12, values{70}, Doubt{}, Better, true},
		"one layout in twelve is thrice as slow":       {48, values{100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 300}, Doubt{}, Unsure, false},
		"noisy, but plainly no slower":                 {22, values{84, 106}, Doubt{}, Unsure, true},
		"steady on a machine that was busy":            {256, values{100}, Doubt{Below: 0.2, Above: 0.2}, Unsure, false},
		"a little slower, in samples that dilute it":   {48, values{101, 103.6}, Doubt{Dilution: 1}, Unsure, false},
		"slower by less than the doubt":                {256, values{110}, Doubt{Below: 0.2, Above: 0.2}, Unsure, false},
		"slower by more than the doubt":                {22, values{150}, Doubt{Below: 0.2, Above: 0.2}, Worse, false},
	} {
		rule := ruleFor(12)
		rule.Doubt = c.doubt
		if j := rule.Paired(UnitTime, LowerIsBetter, cycle(c.layouts, values{100}, c.candidate)); j.Verdict != c.want || j.Cleared != c.cleared {
			t.Errorf("%s: got %+v, want %s, cleared %t", name, j, c.want, c.cleared)
		}
	}
}
