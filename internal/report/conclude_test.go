package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/verdict"
)

func TestVote(t *testing.T) {
	// A benchmark is its rows, time first.
	type benchmark = []Row
	row := func(unit string, v verdict.Verdict) Row {
		return Row{Unit: unit, Verdict: v, Better: verdict.LowerIsBetter, Cleared: v == verdict.Same || v == verdict.Better}
	}
	timed := func(v verdict.Verdict, more ...Row) benchmark {
		return append(benchmark{row(verdict.UnitTime, v)}, more...)
	}
	cleared := func(b benchmark) benchmark { b[0].Cleared = true; return b }
	advisory := func(b benchmark) benchmark { b[0].Advisory = true; return b }
	same, identical := timed(verdict.Same), timed(verdict.Identical)

	for name, c := range map[string]struct {
		benchmarks []benchmark
		vote       verdict.Vote
		summary    string
	}{
		"no rows":                    {nil, verdict.Abstain, "Nothing was compared"},
		"all the same":               {[]benchmark{same, same}, verdict.Pass, "No change found in 2"},
		"all identical":              {[]benchmark{identical}, verdict.Pass, "cannot affect 1"},
		"faster":                     {[]benchmark{same, timed(verdict.Better)}, verdict.Pass, "1 of 2 benchmarks is faster"},
		"slower beside faster":       {[]benchmark{timed(verdict.Worse), timed(verdict.Better)}, verdict.Fail, "1 of 2 benchmarks is slower"},
		"slower beside undecided":    {[]benchmark{timed(verdict.Worse), timed(verdict.Unsure)}, verdict.Fail, "slower"},
		"more allocations":           {[]benchmark{timed(verdict.Better, row(verdict.UnitAllocs, verdict.Worse))}, verdict.Fail, "worse in memory"},
		"broken":                     {[]benchmark{same, timed(verdict.Failed)}, verdict.Fail, "breaks B1"},
		"one may be worse":           {[]benchmark{same, same, timed(verdict.Unsure)}, verdict.Abstain, "cannot rule out a slowdown in 1 of 3 benchmarks: B2"},
		"its memory may be worse":    {[]benchmark{timed(verdict.Same, row(verdict.UnitBytes, verdict.Unsure))}, verdict.Abstain, "cannot rule out"},
		"noisy, but not worse":       {[]benchmark{cleared(timed(verdict.Unsure))}, verdict.Pass, "No slowdown in 1"},
		"skipped beside identical":   {[]benchmark{identical, timed(verdict.Skipped)}, verdict.Abstain, "the patch can affect them: B1"},
		"skipped beside faster":      {[]benchmark{timed(verdict.Better), timed(verdict.Skipped)}, verdict.Abstain, "the patch can affect them: B1"},
		"skipped, and out of reach":  {[]benchmark{same, cleared(timed(verdict.Skipped))}, verdict.Pass, "No change found in 1"},
		"only skipped":               {[]benchmark{cleared(timed(verdict.Skipped))}, verdict.Abstain, "Nothing was compared"},
		"different benchmark code":   {[]benchmark{same, timed(verdict.Unrated)}, verdict.Abstain, "the patch can affect them: B1"},
		"only allocations are rated": {[]benchmark{timed(verdict.Unrated, row(verdict.UnitAllocs, verdict.Same))}, verdict.Abstain, "B0"},
		"a unit with no direction":   {[]benchmark{timed(verdict.Same, Row{Unit: "widgets", Verdict: verdict.Unrated})}, verdict.Pass, "No change"},
		"a unit is dropped":          {[]benchmark{timed(verdict.Same, row("misses/op", verdict.Removed))}, verdict.Abstain, "B0"},
		"a benchmark is removed":     {[]benchmark{same, timed(verdict.Removed)}, verdict.Pass, "No change found in 1"},
		"only added":                 {[]benchmark{timed(verdict.Added)}, verdict.Abstain, "Nothing was compared"},
		"rows without a vote":        {[]benchmark{same, advisory(timed(verdict.Worse)), advisory(timed(verdict.Unsure))}, verdict.Pass, "No change found in 1"},
	} {
		var r Report
		for i, rows := range c.benchmarks {
			for _, row := range rows {
				row.Name = fmt.Sprint("B", i)
				r.Benchmarks = append(r.Benchmarks, row)
			}
		}
		r.AddBench(BenchOutcome{})
		if r.Conclude(); r.Vote != c.vote || !strings.Contains(r.Summary, c.summary) {
			t.Errorf("%s: got %s, %q; want %s, with %q", name, r.Vote, r.Summary, c.vote, c.summary)
		}
	}
}
