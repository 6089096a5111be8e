package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/schedule"
)

// Result is what a run found.
type Result struct {
	Rows []report.Row
	// Log has the output of the benchmarks that failed or that print.
	Log string
	CPU string
	// Unaccounted names the benchmarks in which only the candidate used far more time than it reported,
	// and Busy those that other processes disturbed.
	Unaccounted, Busy []string
	// LeftOut names the values that were not finite.
	LeftOut []string
}

func (g *group) rowsOf(t *schedule.Trial) []report.Row {
	rows := t.Rows(g.functions.all())
	for i := range rows {
		rows[i].Package, rows[i].Procs = g.ImportPath, g.procs
	}
	return rows
}

func (s *session) result() *Result {
	var r Result
	var log []byte
	for _, g := range s.groups {
		for _, t := range g.trials {
			found := t.Notes()
			r.Rows, r.LeftOut, r.CPU = append(r.Rows, g.rowsOf(t)...), append(r.LeftOut, found.LeftOut...), cmp.Or(r.CPU, found.CPU)
			if text := t.Log(); text != "" {
				log = append(log, "# "+g.ImportPath+" "+text...)
			}
			if found.Unaccounted {
				r.Unaccounted = append(r.Unaccounted, t.RowName())
			}
			if found.Busy {
				r.Busy = append(r.Busy, t.RowName())
			}
		}
	}
	r.Log, r.LeftOut = string(log), slices.Compact(slices.Sorted(slices.Values(r.LeftOut)))
	return &r
}

var stepNames = map[schedule.Stage]string{schedule.Preparing: "sizing benchmarks", schedule.Sampling: "measuring"}

// report passes on the rows decided so far, and a guess at the time left.
func (s *session) report(stage schedule.Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := report.Progress{Step: stepNames[stage]}
	for _, g := range s.groups {
		p.Total += len(g.trials)
	}
	// Going through every trial after every step would be quadratic in a large suite.
	if time.Since(s.reported) < time.Duration(p.Total)*time.Millisecond {
		return
	}
	s.reported = time.Now()
	var left time.Duration
	for _, g := range s.groups {
		layouts := 0
		for _, t := range g.trials {
			now, plan := t.State()
			if now > stage {
				p.Done++
			}
			own, more := t.TimeLeft()
			if layouts = max(layouts, more); plan.Method == report.SharedCore {
				own /= time.Duration(len(s.cores))
			}
			left += own
			if now == schedule.Closed {
				rows := g.rowsOf(t)
				row := rows[max(slices.IndexFunc(rows, func(r report.Row) bool { return r.Verdict == verdict.Worse && !r.Advisory }), 0)]
				row.Samples = report.Samples{}
				row.CleanText()
				p.Decided = append(p.Decided, row)
			}
		}
		left += time.Duration(g.linkTime.Load()) * time.Duration(layouts) / time.Duration(len(s.cores))
	}
	p.SecondsLeft = max(min(left, time.Until(s.deadline)), 0).Seconds()
	s.Progress(p)
}
