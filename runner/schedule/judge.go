package schedule

import (
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// look judges every unit. It reports whether that found a change which the checks do not bear out, and so reopened them.
func (t *Trial) look() (doubted bool) {
	// The luck of alignment comes out of the time, and of every unit that follows it.
	timed := t.units[0].rounds
	if t.units[0].name == verdict.UnitTime && verdict.Layouts(timed) == len(t.placements) {
		t.aligned = verdict.Align(timed, t.placements, t.last.Functions)
	}
	layouts := float64(len(t.logRatios))
	var doubt verdict.Doubt
	if t.plan.Method == report.SharedCore {
		doubt = t.dilution
	}
	if t.plan.Method != report.Alternating && t.plan.Crowding > doubt.Dilution {
		doubt.Dilution = t.plan.Crowding
	}
	doubt.Below, doubt.Above = max(-t.gap, 0)+t.queued.Below/layouts, max(t.gap, 0)+t.queued.Above/layouts
	for i, u := range t.units {
		for j := 0; i > 0 && len(u.rounds) == len(timed) && j < len(timed); j++ {
			u.rounds[j].Luck = u.power * timed[j].Luck
		}
		rule := verdict.Rule{Threshold: u.Threshold, Rows: t.last.Rows, Hump: verdict.DefaultHump}
		if duration(t.plan.PerOp[base]) > dearOperation || u.power == 0 {
			rule.Hump = dearHump
		}
		if rule.Doubt = doubt; u.power < 0 {
			rule.Doubt.Below, rule.Doubt.Above, rule.Doubt.Diluent = doubt.Above, doubt.Below, -doubt.Diluent
		} else if u.power == 0 && !u.garbled {
			rule.Doubt = verdict.Doubt{}
		}
		if len(u.rounds) > 0 {
			t.units[i].judgement = rule.Paired(u.name, u.Better, u.rounds)
		}
	}
	doubted = t.checked && t.units[0].judgement.Verdict.Changed() && !bearOut(t.checks, t.units[0])
	t.checked = t.checked && !doubted
	for i, u := range t.units {
		if j := &t.units[i].judgement; !t.checked && u.votes() && len(u.rounds) > 0 {
			j.Verdict, j.Cleared = verdict.Unsure, false
		}
	}
	return doubted
}

func (t *Trial) anyUnit(is func(unit) bool) bool { return slices.ContainsFunc(t.units, is) }

func (u unit) undecided() bool { return u.votes() && u.judgement.Verdict == verdict.Unsure }

func (u unit) blames() bool {
	return u.votes() && !u.ReportOnly && u.judgement.Verdict == verdict.Worse
}

// NoisyRows counts the rows that noise could flag. Bytes and allocations that are alike on both sides cannot be.
func (t *Trial) NoisyRows() (count int) {
	for _, u := range t.units {
		onBase, _ := t.alone[base].value(u.name)
		onCandidate, _ := t.alone[candidate].value(u.name)
		if u.votes() && (!verdict.IsMemory(u.name) || onBase != onCandidate) {
			count++
		}
	}
	return count
}
