package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// rows returns the trial's rows, time first. There is at least one.
func (t *trial) rows(noisyRows int) []report.Row {
	blank := report.Row{Package: t.suite.ImportPath, Name: t.RowName(), Procs: t.procs(), Unit: verdict.UnitTime, Better: verdict.LowerIsBetter}
	if t.ending != "" || len(t.units) == 0 {
		blank.Verdict, blank.Reason = cmp.Or(t.ending, verdict.Skipped), cmp.Or(t.why, "it reports no finite value")
		return []report.Row{blank}
	}
	if !t.decided && !verdict.IsLook(t.layouts) {
		t.align() // for the rounds since the last look
	}
	if t.method == report.SharedCore && t.Outcome != verdict.Added {
		blank.Procs = 1
	}
	rows := make([]report.Row, len(t.units))
	for i, u := range t.units {
		row := blank
		row.Unit, row.Better, row.Threshold, row.Advisory = u.name, u.Better, u.Threshold, u.ReportOnly
		if len(u.roundsOf(t.pilots, 0)) == 0 || t.Outcome == verdict.Added {
			t.fillOneSided(&row, u)
		} else {
			t.fillPaired(&row, u, noisyRows)
			t.applyOutcome(&row)
		}
		if u.name == verdict.UnitThroughput && rows[0].Unit == verdict.UnitTime && row.Change != nil {
			row.Verdict, row.Advisory = rows[0].Verdict, rows[0].Advisory
		}
		rows[i] = row
	}
	return rows
}

// fillOneSided shows the pilots' figures for a benchmark or a unit that one side lacks.
func (t *trial) fillOneSided(row *report.Row, u unit) {
	var samples [2][]float64
	for _, p := range t.pilots {
		for _, side := range sides {
			if value, ok := valueOf(p[side].values, u.name); ok {
				samples[side] = append(samples[side], value)
			}
		}
	}
	row.Method, row.Verdict, row.Reason = report.Alone, verdict.Added, "only the candidate reports this unit"
	switch {
	case t.Outcome == verdict.Added: // both of its programs are the candidate
		samples, row.Reason = [2][]float64{nil, slices.Concat(samples[:]...)}, t.Reason
	case len(samples[candidate]) == 0:
		row.Verdict, row.Reason = verdict.Removed, "only the base reports this unit"
		if u.name == verdict.UnitTime {
			row.Verdict = verdict.Failed
		}
	}
	row.Samples = report.Samples{Base: samples[base], Candidate: samples[candidate]}
	row.Base, row.Candidate = report.Figure(verdict.Median(samples[base])), report.Figure(verdict.Median(samples[candidate]))
}

func (t *trial) fillPaired(row *report.Row, u unit, noisyRows int) {
	row.Method, row.MethodNote = t.method, t.note
	shared := t.method == report.SharedCore
	if shared && u.pilotOnly {
		u.rounds, row.Method, row.MethodNote = u.roundsOf(t.pilots, 0), report.Alternating, "from the pilot only, since a shared core would garble it"
	}
	if len(u.rounds) == 0 {
		row.Verdict, row.Reason = verdict.Unsure, "the time budget ended before it was measured"
		return
	}
	if t.decided {
		noisyRows = t.rowsAtLook
	}
	if len(t.alignedFor) > 0 && u.power != 0 {
		row.MethodNote = joinNotes(row.MethodNote, "averaged over both alignments of "+report.List(t.alignedFor))
	}
	j := u.judge(noisyRows)
	row.SetJudgement(j)
	if t.cutShort && j.Verdict == verdict.Unsure {
		row.Reason = "more rounds could not have changed the vote; set a budget to go on"
	}
	row.Samples.Base, row.Samples.Candidate = verdict.Sides(u.rounds)
	for _, r := range u.rounds {
		row.Samples.Layouts, row.Samples.Iterations = append(row.Samples.Layouts, r.Layout), append(row.Samples.Iterations, r.Iterations)
	}
	if shared && u.power != 0 {
		factor := math.Pow(t.scaleToPilot(), u.power)
		for i := range u.rounds {
			row.Samples.Base[i], row.Samples.Candidate[i] = row.Samples.Base[i]*factor, row.Samples.Candidate[i]*factor
		}
		if u.name != verdict.UnitTime {
			row.MethodNote = joinNotes(row.MethodNote, "scaled to a run alone")
		}
	}

	level := verdict.Median(row.Samples.Base)
	row.Base, row.Candidate = report.Figure(level), report.Figure(level+math.Abs(level)*j.Change)
	if row.Candidate == nil { // a rise from zero
		row.Candidate = report.Figure(verdict.Median(row.Samples.Candidate))
	}
	if verdict.IsMemory(u.name) && t.longRun != nil && t.doubt == "" {
		preferLongRun(row, u, *t.longRun)
	}
}

// preferLongRun shows the bytes or allocations of the long run if they are
// lower. A short run spreads what is allocated once over fewer iterations than go test would.
func preferLongRun(row *report.Row, u unit, longRun pair) {
	long, ok := u.round(longRun, 0)
	if !ok || row.Change == nil || row.Low == nil || long.Base >= *row.Base && long.Candidate >= *row.Candidate {
		return
	}
	change := long.Candidate/long.Base - 1
	switch {
	case row.Verdict == verdict.Same:
		row.Base, row.Candidate = &long.Base, new(long.Base*(1+*row.Change))
	case long.Base > 0 && change**row.Change > 0:
		row.Base, row.Candidate, row.Change = &long.Base, &long.Candidate, &change
		row.Low, row.High = new(min(*row.Low, change)), new(max(*row.High, change))
	}
}

// scaleToPilot is the factor that turns a cost on a shared core into the cost
// alone. Sharing only adds, so a pilot that came out dearer met noise.
func (t *trial) scaleToPilot() float64 {
	onBase, _ := verdict.Sides(t.units[0].rounds)
	alone := verdict.Median(each(t.pilots, func(p pair) float64 { return p[base].cost() }))
	if factor := alone / verdict.Median(onBase); t.units[0].name == verdict.UnitTime && factor < 1 {
		return factor
	}
	return 1
}

func (t *trial) applyOutcome(row *report.Row) {
	row.Reason = cmp.Or(row.Reason, t.Reason)
	if t.Outcome == verdict.Unrated || t.Outcome != "" && row.Verdict != verdict.Worse {
		row.Verdict = t.Outcome
	}
	if row.Verdict == verdict.Unrated && row.Reason == "" {
		row.Reason = "the unit has no declared direction"
	}
}
