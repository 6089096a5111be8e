// Package unpaired makes a report from two sets of results that were measured elsewhere.
package unpaired

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// File is one side's results.
type File struct {
	Name string
	*benchout.Output
}

// Compare judges the second file against the first.
func Compare(files [2]File, threshold float64) *report.Report {
	old, current := files[report.BaseSide], files[report.CandidateSide]
	r := &report.Report{
		Threshold: threshold, Base: report.Revision{Name: old.Name}, Candidate: report.Revision{Name: current.Name},
		Machine: report.Machine{OS: old.OS, Arch: old.Arch, CPU: old.CPU},
		Notes:   []string{"The samples are unpaired: whatever else changed on the machine between the two files counts as the patch's doing."},
	}
	mismatch := mismatchOf(files)
	r.Benchmarks = gather(files)
	judge(r.Benchmarks, old.Output, threshold)

	outcome := report.BenchOutcome{WhyNothing: "the files have no benchmark in common"}
	var removed []string
	for i := range r.Benchmarks {
		row := &r.Benchmarks[i]
		// With -count, a benchmark may give some samples before it fails.
		switch {
		case row.Unit != verdict.UnitTime:
		case current.fails(row) && (row.Verdict == verdict.Removed || !old.fails(row)):
			row.Verdict, row.Reason = verdict.Failed, "it fails in "+current.Name
		case len(row.Samples.Candidate) < len(row.Samples.Base) && slices.Contains(current.FailedPackages, row.Package) && !slices.Contains(old.FailedPackages, row.Package):
			row.Verdict, row.Reason = verdict.Failed, "its package fails in "+current.Name
		case row.Verdict == verdict.Removed:
			removed = append(removed, row.Label())
		}
		if mismatch != "" && row.Method == report.Unpaired && row.Verdict != verdict.Failed {
			row.Verdict, outcome.WhyNothing = verdict.Unrated, mismatch+", so the changes are shown without a vote"
		}
	}
	if len(removed) > 0 {
		outcome.Warnings = append(outcome.Warnings, "Only "+old.Name+" has "+report.List(removed)+".")
	}
	if slices.ContainsFunc(r.Benchmarks, func(row report.Row) bool { return row.Reason == tooFew }) {
		outcome.Warnings = append(outcome.Warnings, "Some benchmarks have too few samples for a verdict; use go test -count=10.")
	}
	for _, file := range files {
		if failed := slices.Concat(file.Failed, file.FailedPackages); len(failed) > 0 {
			slices.Sort(failed)
			outcome.Warnings = append(outcome.Warnings, "Failed in "+file.Name+": "+report.List(slices.Compact(failed))+".")
		}
		if len(file.LeftOut) > 0 {
			outcome.Warnings = append(outcome.Warnings, "Left out of "+file.Name+": "+report.List(file.LeftOut)+".")
		}
	}
	r.AddBench(outcome)
	r.Conclude()
	return r
}

func (f File) fails(row *report.Row) bool {
	return slices.ContainsFunc(f.Failed, func(name string) bool { return name == row.Name || name == row.Label() })
}

// mismatchOf says why the files may not be measurements of the same thing, if it shows.
func mismatchOf(files [2]File) string {
	a, b := files[0], files[1]
	for _, header := range [][3]string{{"cpu", a.CPU, b.CPU}, {"goos", a.OS, b.OS}, {"goarch", a.Arch, b.Arch}, {"pkg", a.onlyPackage(), b.onlyPackage()}} {
		if header[1] != header[2] && header[1] != "" && header[2] != "" {
			return fmt.Sprintf("the files differ in %s (%s and %s)", header[0], header[1], header[2])
		}
	}
	return ""
}

// onlyPackage returns the package of all the file's results, or "" if it has several or names none.
func (f File) onlyPackage() string {
	if len(f.Results) == 0 || !f.hasOnePackage() {
		return ""
	}
	return f.Results[0].Package
}

func (f File) hasOnePackage() bool {
	return !slices.ContainsFunc(f.Results, func(r benchout.Result) bool { return r.Package != f.Results[0].Package })
}

// gather makes a row, with samples only, for each unit of each benchmark.
func gather(files [2]File) []report.Row {
	// Two files of one package each line up, whatever they call it.
	onePackage := files[0].hasOnePackage() && files[1].hasOnePackage()
	sole := cmp.Or(files[0].onlyPackage(), files[1].onlyPackage())

	type benchmark struct{ pkg, name string }
	var rows []report.Row
	rowsOf := map[benchmark][]int{}
	for side, file := range files {
		for rest := file.Results; len(rest) > 0; {
			key := benchmark{rest[0].Package, rest[0].Name}
			// go test -count prints a benchmark's results in a row.
			repeats := 1
			for repeats < len(rest) && key == (benchmark{rest[repeats].Package, rest[repeats].Name}) {
				repeats++
			}
			if onePackage {
				key.pkg = sole
			}
			name, procs := benchout.SplitProcs(key.name)
			known := rowsOf[key]
			for i, result := range rest[:repeats] {
				for _, v := range result.Values {
					at := slices.IndexFunc(known, func(i int) bool { return rows[i].Unit == v.Unit })
					if at < 0 {
						at, known = len(known), append(known, len(rows))
						rows = append(rows, report.Row{Package: key.pkg, Name: name, Procs: procs, Unit: v.Unit})
					}
					samples := &rows[known[at]].Samples.Base
					if report.Side(side) == report.CandidateSide {
						samples = &rows[known[at]].Samples.Candidate
					}
					*samples = append(slices.Grow(*samples, repeats-i), v.Value)
				}
			}
			rowsOf[key], rest = known, rest[repeats:]
		}
	}
	return rows
}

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
	for i := 1; i < len(rows); i++ {
		row, previous := &rows[i], &rows[i-1]
		if row.Method == report.Unpaired && row.Unit == verdict.UnitThroughput && previous.Unit == verdict.UnitTime && previous.Name == row.Name {
			row.Verdict = previous.Verdict // it counts once, with time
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
