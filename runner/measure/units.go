package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/settings"
)

// unit is one series of a benchmark, and so one row.
type unit struct {
	name string
	settings.Policy
	// power says how the unit follows the clock: 1 for a time, -1 for a rate, 0 for a count.
	power float64
	// pilotOnly is set if it does none of these, so that a shared core would garble it.
	pilotOnly bool
	rounds    []verdict.Round
	// lastLook is empty for a unit that does not vote.
	lastLook verdict.Judgement
}

// votes reports whether sampling should go on for this unit's sake. Throughput only repeats time.
func (u unit) votes() bool { return u.Better != verdict.Undeclared && u.name != verdict.UnitThroughput }

// chooseUnits lists the series that either side printed. Only the base may declare a direction.
func (t *trial) chooseUnits() {
	for _, p := range t.pilots {
		for _, v := range slices.Concat(p[base].values, p[candidate].values) {
			if slices.ContainsFunc(t.units, func(u unit) bool { return u.name == v.Unit }) {
				continue
			}
			u := unit{name: v.Unit, Policy: t.policy(v.Unit)}
			u.Better = cmp.Or(u.Better, p[base].output.Better(v.Unit))
			u.power, u.pilotOnly = powerOf(v.Unit, slices.Concat(t.pilots, t.rehearsals))
			if u.pilotOnly && u.votes() {
				t.alternateBecause("a shared core would garble " + u.name)
			}
			t.units = append(t.units, u)
		}
	}
}

// powerOf finds how a unit follows the clock, from runs that took twice as long on a shared core as alone.
func powerOf(name string, pairs []pair) (power float64, unknown bool) {
	switch {
	case name == verdict.UnitTime:
		return 1, false
	case name == verdict.UnitThroughput:
		return -1, false
	case verdict.IsMemory(name):
		return 0, false
	}
	for _, power := range []float64{0, 1, -1} {
		steady := func(side report.Side) bool {
			residues := each(pairs, func(p pair) float64 {
				value, _ := valueOf(p[side].values, name)
				return value / math.Pow(p[side].timed.Seconds()/float64(p[side].iterations), power)
			})
			const slack = 0.02
			return slices.Max(residues)-slices.Min(residues) <= slack*math.Abs(residues[0])
		}
		if steady(base) && steady(candidate) {
			return power, false
		}
	}
	return 0, true
}

// round reads the unit from a pair, taking out the time for which a shared core was away.
func (u unit) round(p pair, layout int) (r verdict.Round, ok bool) {
	var values [2]float64
	for _, side := range sides {
		run := p[side]
		if values[side], ok = valueOf(run.values, u.name); !ok {
			return r, false
		}
		if run.shared {
			values[side] *= math.Pow(float64(run.busy)/float64(run.timed), u.power)
		}
	}
	return verdict.Round{Layout: layout, Iterations: p[base].iterations, Base: values[base], Candidate: values[candidate]}, true
}

// roundsOf reads the unit from pairs that are all on one layout.
func (u unit) roundsOf(pairs []pair, layout int) []verdict.Round {
	var rounds []verdict.Round
	for _, p := range pairs {
		if r, ok := u.round(p, layout); ok {
			rounds = append(rounds, r)
		}
	}
	return rounds
}

func (u unit) judge(noisyRows int) verdict.Judgement {
	return verdict.Rule{Threshold: u.Threshold, Rows: noisyRows}.Paired(u.name, u.Better, u.rounds)
}

// noisyRows counts the rows that noise could flag. Counts that never vary cannot be.
func (t *trial) noisyRows() int {
	count := 0
	for _, u := range t.units {
		onBase, onCandidate := verdict.Sides(u.roundsOf(slices.Concat(t.pilots, t.rehearsals), 0))
		varies := len(slices.Compact(onBase)) > 1 || len(slices.Compact(onCandidate)) > 1
		if t.open() && u.votes() && (varies || !verdict.IsMemory(u.name)) {
			count++
		}
	}
	return count
}
