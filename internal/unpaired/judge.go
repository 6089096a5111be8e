package unpaired

import (
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

const tooFew = "too few samples"

// judge fills in the rows. Only the base may declare a unit's direction.
func judge(rows []report.Row, old *benchout.Output, threshold float64) {
	rule := verdict.Rule{Threshold: threshold}
	for i := range rows {
		row := &rows[i]
		row.Better = old.Better(row.Unit)
		if row.Better != verdict.Undeclared && row.Unit != verdict.UnitThroughput && (varies(row.Samples.Base) || varies(row.Samples.Candidate)) {
			rule.Rows++
		}
	}
	var workers sync.WaitGroup
	for share := range slices.Chunk(rows, 1+len(rows)/runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			var test verdict.RankTest
			for i := range share {
				judgeRow(&share[i], rule, &test)
			}
		})
	}
	workers.Wait()
}

// countThroughputOnce gives throughput the verdict of time, unless the bytes
// of an operation fell: half the work in the same time is a slowdown.
func countThroughputOnce(rows []report.Row, threshold float64) {
	for i := 1; i < len(rows); i++ {
		speed, time := &rows[i], &rows[0]
		if speed.Unit != verdict.UnitThroughput || time.Unit != verdict.UnitTime || speed.Method != report.Unpaired || time.Method != report.Unpaired {
			continue
		}
		const rounding = 1e4 // go test prints hundredths of a MB/s
		before, after := *speed.Base**time.Base, (*speed.Candidate+rounding)**time.Candidate
		if speed.Verdict != verdict.Worse || after >= before*(1-threshold) {
			speed.Verdict = time.Verdict
		}
	}
}

func judgeRow(row *report.Row, rule verdict.Rule, test *verdict.RankTest) {
	// Sorted once, for the medians and the ranks. The row keeps the run order.
	base, candidate := slices.Clone(row.Samples.Base), slices.Clone(row.Samples.Candidate)
	slices.Sort(base)
	slices.Sort(candidate)
	row.Base, row.Candidate = report.Figure(verdict.Median(base)), report.Figure(verdict.Median(candidate))
	switch {
	case len(base) == 0:
		row.Verdict = verdict.Added
	case len(candidate) == 0:
		row.Verdict = verdict.Removed
	default:
		j := rule.Unpaired(row.Unit, row.Better, base, candidate)
		if math.IsNaN(j.P) {
			row.Reason = tooFew
		}
		j.P = min(test.P(base, candidate), 1)
		row.Method = report.Unpaired
		row.SetJudgement(j)
	}
}

func varies(values []float64) bool {
	return len(values) > 0 && slices.Min(values) != slices.Max(values)
}
