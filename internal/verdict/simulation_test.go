package verdict

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// noise returns a source of one side's log cost in successive rounds. Each makes log ratios with a spread of about 4%.
type noise func(r *rand.Rand) func() (base, candidate float64)

func independent(draw func(*rand.Rand) float64) noise {
	return func(r *rand.Rand) func() (float64, float64) {
		return func() (float64, float64) { return draw(r), draw(r) }
	}
}

var noises = map[string]noise{
	"Gaussian": independent(func(r *rand.Rand) float64 { return 0.028 * r.NormFloat64() }),
	// One run in twenty stalls, by a third on average.
	"heavy-tailed": independent(func(r *rand.Rand) float64 {
		if r.IntN(20) == 0 {
			return 0.3 * r.ExpFloat64()
		}
		return 0.015 * r.NormFloat64()
	}),
	// A loop that is 6% slower in half of all layouts, and otherwise very steady.
	"two-humped": independent(func(r *rand.Rand) float64 { return 0.06*float64(r.IntN(2)) + 0.002*r.NormFloat64() }),
	// The machine's speed wanders far, and a step of it falls between the sides, which run in random order.
	"drifting": func(r *rand.Rand) func() (float64, float64) {
		speed := 0.0
		step := func() float64 {
			speed += 0.01 + 0.025*r.NormFloat64()
			return speed + 0.02*r.NormFloat64()
		}
		return func() (float64, float64) {
			first, second := step(), step()
			if r.IntN(2) == 0 {
				return first, second
			}
			return second, first
		}
	},
}

// sampleUntilDecided follows the stopping rule on one row.
func sampleUntilDecided(rule Rule, next func() (float64, float64), change float64) (j Judgement) {
	var rounds []Round
	for len(rounds) < MaxLayouts && (j.Verdict == "" || j.Verdict == Unsure) {
		base, candidate := next()
		rounds = append(rounds, Round{Layout: len(rounds), Base: math.Exp(base), Candidate: math.Exp(candidate) * (1 + change)})
		if IsLook(len(rounds)) {
			j = rule.Paired(UnitTime, LowerIsBetter, rounds)
		}
	}
	return j
}

func TestHarmlessReportsAreRarelyFlagged(t *testing.T) {
	for name, makeNoise := range noises {
		for rows, reports := range map[int]int{1: 4000, 12: 2000, 200: 300} {
			t.Run(fmt.Sprintf("%s/%d rows", name, rows), func(t *testing.T) {
				t.Parallel()
				r, rule := rand.New(rand.NewPCG(1, uint64(rows))), ruleFor(rows)
				flagged, undecided := 0, 0
				for range reports {
					seen := map[Verdict]bool{}
					for range rows {
						seen[sampleUntilDecided(rule, makeNoise(r), 0).Verdict] = true
					}
					flagged, undecided = flagged+count(seen[Worse] || seen[Better]), undecided+count(seen[Unsure])
				}
				t.Logf("%d of %d reports flagged, %d with an undecided row", flagged, reports, undecided)
				if flagged*100 > 2*reports || undecided*100 > reports {
					t.Error("want at most 2% flagged and 1% undecided")
				}
			})
		}
	}
}

func TestChangesOfTheThresholdAreFound(t *testing.T) {
	const runs = 3000
	for name, makeNoise := range noises {
		for _, c := range []struct {
			rule   Rule
			change float64
			want   Verdict
		}{
			{ruleFor(12), 0.05, Worse}, {ruleFor(12), -0.05, Better}, {ruleFor(200), 0.05, Worse},
		} {
			t.Run(fmt.Sprintf("%s/%d rows/%+g", name, c.rule.Rows, c.change), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(2, uint64(c.rule.Rows)))
				found, covered, layouts := 0, 0, 0
				for range runs {
					j := sampleUntilDecided(c.rule, makeNoise(r), c.change)
					found, covered, layouts = found+count(j.Verdict == c.want), covered+count(j.Low <= c.change && c.change <= j.High), layouts+j.N
					if j.Verdict.Changed() && j.Verdict != c.want {
						t.Fatalf("wrong sign: %+v", j)
					}
				}
				t.Logf("of %d: %d found, %d intervals hold the truth; %.1f layouts each", runs, found, covered, float64(layouts)/runs)
				if found*100 < 98*runs || covered*100 < 98*runs {
					t.Error("want at least 98% of each")
				}
			})
		}
	}
}

func TestARealButSlightChangeIsRarelyFlagged(t *testing.T) {
	const runs = 2000
	r, flagged := rand.New(rand.NewPCG(5, 0)), 0
	for range runs {
		next := independent(func(r *rand.Rand) float64 { return 0.016 * r.NormFloat64() })(r)
		flagged += count(sampleUntilDecided(ruleFor(12), next, DefaultThreshold/3).Verdict == Worse)
	}
	if t.Logf("%d of %d flagged", flagged, runs); flagged*100 > 2*runs {
		t.Error("want at most 2%")
	}
}

func TestSlowLayoutsOnOneSideAreNotMissed(t *testing.T) {
	const runs = 2000
	for _, hump := range []float64{0.10, 0.15, 0.20, 0.30} {
		// The last is the hardest: the share at which the mean is just the threshold.
		for _, share := range []float64{0.1, 0.25, 1.0 / 3, 0.5, math.Log1p(DefaultThreshold) / math.Log1p(hump)} {
			t.Run(fmt.Sprintf("%g slower in %.2f", hump, share), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(4, uint64(1000*hump*share)))
				mean := math.Expm1(share * math.Log1p(hump))
				cleared, better := 0, 0
				for i := range runs {
					noise := []float64{0.002, 0.02}[i%2]
					j := sampleUntilDecided(ruleFor(12), func() (float64, float64) {
						return noise * r.NormFloat64(), math.Log1p(hump) * float64(count(r.Float64() < share))
					}, 0)
					cleared, better = cleared+count(j.Cleared), better+count(j.Verdict == Better)
				}
				t.Logf("%+.1f%% on average: %d of %d cleared", 100*mean, cleared, runs)
				if better > 0 || mean > DefaultThreshold-1e-9 && cleared*100 > 2*runs {
					t.Errorf("%d called better; want none, and at most 2%% cleared if the mean reaches the threshold", better)
				}
			})
		}
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
