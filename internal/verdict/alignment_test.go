package verdict

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

const simulatedFunctions = 1024

// tossPlacement places each side's functions by a seed of its own.
func tossPlacement(r *rand.Rand) Placement {
	var words [2][simulatedFunctions / 8]byte
	for i := range words[0] {
		words[0][i], words[1][i] = byte(r.Uint32()), byte(r.Uint32())
	}
	return Placement{new(big.Int).SetBytes(words[0][:]), new(big.Int).SetBytes(words[1][:])}
}

// sampleAligned follows the stopping rule on a row whose log ratio, less its mean, is luck of the placement.
func sampleAligned(r *rand.Rand, change float64, luck func(Placement) float64) (j Judgement) {
	var rounds []Round
	var placements []Placement
	for len(rounds) < MaxLayouts && (j.Verdict == "" || j.Verdict == Unsure) {
		placements = append(placements, tossPlacement(r))
		ratio := (1 + change) * math.Exp(luck(placements[len(rounds)])+0.015*r.NormFloat64())
		if rounds = append(rounds, Round{Layout: len(rounds), Base: 1, Candidate: ratio}); IsLook(len(rounds)) {
			Align(rounds, placements, simulatedFunctions)
			j = ruleFor(12).Paired(UnitTime, LowerIsBetter, rounds)
		}
	}
	return j
}

func TestAlignmentLuck(t *testing.T) {
	coin := func(p Placement, side, function int) float64 { return float64(p[side].Bit(function)) - 0.5 }
	shared := func(p Placement, function int) float64 { return coin(p, 1, function) - coin(p, 0, function) }
	for name, c := range map[string]struct {
		luck        func(*rand.Rand, Placement) float64
		mostLayouts float64
	}{
		"both sides": {func(_ *rand.Rand, p Placement) float64 { return 0.3 * shared(p, 7) }, 30},
		"one side":   {func(_ *rand.Rand, p Placement) float64 { return 0.25 * coin(p, 1, 7) }, 30},
		"two loops":  {func(_ *rand.Rand, p Placement) float64 { return 0.25*shared(p, 7) + 0.12*shared(p, 900) }, 50},
		// No function is to blame, though some will seem to be.
		"another cause": {func(r *rand.Rand, _ Placement) float64 { return 0.2 * (float64(r.IntN(2)) - 0.5) }, MaxLayouts},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const runs = 500
			r := rand.New(rand.NewPCG(3, 0))
			luck := func(p Placement) float64 { return c.luck(r, p) }
			flagged, found, layouts, bias := 0, 0, 0, 0.0
			for range runs {
				harmless, slower := sampleAligned(r, 0, luck), sampleAligned(r, 0.05, luck)
				flagged, found = flagged+count(harmless.Verdict.Changed()), found+count(slower.Verdict == Worse)
				layouts, bias = layouts+harmless.N+slower.N, bias+harmless.Change/runs
			}
			mean := float64(layouts) / (2 * runs)
			t.Logf("of %d: %d harmless flagged, %d changes found; %.1f layouts each", runs, flagged, found, mean)
			if math.Abs(bias) > 0.003 {
				t.Errorf("harmless rows change by %+.4f on average", bias)
			}
			if flagged*100 > runs || found*100 < 95*runs || mean > c.mostLayouts {
				t.Errorf("want at most 1%% flagged, 95%% found, and %v layouts", c.mostLayouts)
			}
		})
	}
}

func TestAStallIsNotBlamedOnAPlacement(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	var rounds []Round
	var placements []Placement
	for layout := range leastToExplain {
		stalled := count(layout == 3)
		placements = append(placements, tossPlacement(r))
		// Among thousands of functions, one will be placed apart in just that layout.
		placements[layout][1].SetBit(placements[layout][1], 7, uint(stalled))
		rounds = append(rounds, Round{Layout: layout, Base: 1, Candidate: math.Exp(0.4*float64(stalled) + 0.01*r.NormFloat64())})
	}
	culprits := Align(rounds, placements, simulatedFunctions)
	if j := ruleFor(12).Paired(UnitTime, LowerIsBetter, rounds); len(culprits) > 0 || j.Verdict.Changed() {
		t.Errorf("it blames %v, and gives %+v", culprits, j)
	}
}
