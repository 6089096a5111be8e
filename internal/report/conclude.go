package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/verdict"
)

// BenchOutcome is what the bench check needs besides the rows.
type BenchOutcome struct {
	Seconds float64
	Log     string
	// WhyNothing explains a report in which nothing could be compared.
	WhyNothing string
	// Warnings each become a -0 row.
	Warnings []string
}

// AddBench adds the bench check, and a -0 row for each kind of gap in it.
func (r *Report) AddBench(outcome BenchOutcome) {
	t := tallyRows(r.Benchmarks, r.Threshold)
	vote, comment := t.vote(outcome.WhyNothing)
	r.Checks = append(r.Checks, Check{vote, Bench, comment, outcome.Seconds, outcome.Log})
	warnings := slices.Clone(outcome.Warnings)
	if len(t.unsure) > 0 && vote != verdict.Abstain {
		warnings = append(warnings, "Too noisy to decide: "+List(t.unsure)+".")
	}
	if len(t.unrated) > 0 && vote != verdict.Abstain {
		warnings = append(warnings, "Shown without a vote: "+List(t.unrated)+".")
	}
	for _, w := range warnings {
		r.Checks = append(r.Checks, Check{Vote: verdict.Warn, Subsystem: Bench, Comment: w})
	}
}

// Conclude sets the overall vote and its summary from the checks, and makes
// all text safe to store. Without a passing bench check there is no +1.
func (r *Report) Conclude() {
	r.cleanText()
	if r.Benchmarks == nil {
		r.Benchmarks = []Row{}
	}
	r.Vote, r.Summary = verdict.Abstain, "Nothing was compared."
	deciding := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Vote == verdict.Fail })
	if deciding < 0 {
		deciding = slices.IndexFunc(r.Checks, func(c Check) bool { return c.Subsystem == Bench && c.Vote != verdict.Warn })
	}
	if deciding >= 0 {
		r.Vote, r.Summary = r.Checks[deciding].Vote, r.Checks[deciding].Comment
	}
}

// tally counts benchmarks, not rows, so that throughput counts once with time.
type tally struct {
	compared, identical, timed, timedUnsure         int
	failed, slower, otherWorse, faster, otherBetter []string
	unsure, leaningWorse, added, unrated            []string
}

func tallyRows(rows []Row, threshold float64) tally {
	var t tally
	for _, benchmark := range byBenchmark(rows) {
		t.add(benchmark, threshold)
	}
	return t
}

func (t *tally) add(rows []Row, threshold float64) {
	name := rows[0].title()
	seen, onTime, leans := map[verdict.Verdict]bool{}, verdict.Verdict(""), false
	for _, row := range rows {
		if row.Advisory {
			continue
		}
		seen[row.Verdict] = true
		if row.Unit == verdict.UnitTime {
			onTime = row.Verdict
		}
		leans = leans || row.leansWorse(threshold)
	}
	note := func(list *[]string, applies bool) {
		if applies {
			*list = append(*list, name)
		}
	}
	note(&t.failed, seen[verdict.Failed])
	note(&t.added, seen[verdict.Added] && onTime == verdict.Added)
	note(&t.slower, onTime == verdict.Worse)
	note(&t.faster, onTime == verdict.Better)
	note(&t.otherWorse, onTime != verdict.Worse && seen[verdict.Worse])
	note(&t.otherBetter, onTime != verdict.Better && seen[verdict.Better])
	note(&t.unrated, onTime == verdict.Unrated)
	note(&t.unsure, seen[verdict.Unsure])
	note(&t.leaningWorse, leans)

	switch {
	case seen[verdict.Identical]:
		t.compared++
		t.identical++
	case seen[verdict.Worse] || seen[verdict.Better] || seen[verdict.Same] || seen[verdict.Unsure]:
		t.compared++
		t.timed++
		if onTime == verdict.Unsure || onTime == "" && seen[verdict.Unsure] {
			t.timedUnsure++
		}
	}
}

func (r Row) leansWorse(threshold float64) bool {
	if r.Threshold > 0 {
		threshold = r.Threshold
	}
	return r.Verdict == verdict.Unsure && r.Change != nil && -float64(r.Better)**r.Change > threshold/2
}

func (t tally) vote(whyNothing string) (verdict.Vote, string) {
	outOf := func(names []string, one, many string) string {
		if len(names) != 1 {
			one = many
		}
		return fmt.Sprintf("%d of %s %s", len(names), Count(t.compared, "benchmark"), one)
	}
	var findings []string
	find := func(names []string, text string) {
		if len(names) > 0 {
			findings = append(findings, text)
		}
	}
	find(t.failed, "The patch breaks "+List(t.failed)+".")
	find(t.slower, outOf(t.slower, "is slower.", "are slower."))
	find(t.otherWorse, outOf(t.otherWorse, "is", "are")+" worse in memory or another unit.")
	blamed := len(findings) > 0
	find(t.faster, outOf(t.faster, "is faster.", "are faster."))
	find(t.otherBetter, outOf(t.otherBetter, "is", "are")+" better in memory or another unit.")

	switch {
	case blamed:
		return verdict.Fail, strings.Join(findings, " ")
	case t.compared == 0:
		if whyNothing == "" {
			whyNothing = "no benchmark ran on both sides"
		}
		return verdict.Abstain, "Nothing was compared: " + whyNothing + "."
	case t.timed == 0 && len(t.unrated) > 0:
		return verdict.Abstain, "No benchmark that the patch affects could be compared: " + List(t.unrated) + "."
	case t.timedUnsure*2 > t.timed:
		return verdict.Abstain, fmt.Sprintf("The samples cannot decide %d of %s.", t.timedUnsure, Count(t.timed, "timed benchmark"))
	case len(t.leaningWorse) > 0:
		return verdict.Abstain, "Possibly worse, but too noisy to decide: " + List(t.leaningWorse) + "."
	case len(findings) > 0:
		findings = append(findings, "None is worse.")
	case t.identical == t.compared:
		findings = append(findings, "The patch cannot affect "+Count(t.compared, "existing benchmark")+": both sides run the same code.")
	default:
		findings = append(findings, "No change found in "+Count(t.compared, "benchmark")+".")
	}
	find(t.added, "New: "+List(t.added)+".")
	return verdict.Pass, strings.Join(findings, " ")
}

// byBenchmark gathers the rows of each benchmark, in order of first appearance.
func byBenchmark(rows []Row) [][]Row {
	type key struct {
		pkg, name string
		procs     int
	}
	return groupBy(rows, func(r Row) key { return key{r.Package, r.Name, r.Procs} })
}

func groupBy[K comparable](rows []Row, keyOf func(Row) K) [][]Row {
	var groups [][]Row
	index := map[K]int{}
	for _, row := range rows {
		i, known := index[keyOf(row)]
		if !known {
			i = len(groups)
			index[keyOf(row)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	return groups
}
