package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/measure"
)

// bench finds the benchmarks, measures those that can differ, and makes the bench rows.
func (c *comparison) bench(ctx context.Context) error {
	started := time.Now()
	s, err := c.newSurvey()
	if err != nil {
		return err
	}
	c.survey = s

	if err := s.surveyBenchmarks(ctx); errors.Is(err, harness.ErrTooMany) {
		return RepositoryError{err}
	} else if err != nil {
		return err
	}

	var suites []*measure.Suite
	for _, key := range s.suiteKeys {
		if len(s.suiteOf[key].Benchmarks) > 0 {
			suites = append(suites, s.suiteOf[key])
		}
	}
	result, err := measure.Run(ctx, suites, measure.Options{Settings: c.settings, Procs: s.procsList(), Progress: c.Progress})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(result.Rows, func(row report.Row) bool { return row.Change != nil && row.Verdict != verdict.Unrated }) {
		if err := s.confirmIdentical(ctx); err != nil {
			return err
		}
	}

	if len(s.renamed) > 0 {
		c.doubts = append(c.doubts, "With the patch's code these go by other names, so they could not be compared: "+report.List(s.renamed)+".")
	}

	r := c.report
	r.Benchmarks, r.Machine.CPU = slices.Concat(result.Rows, s.rows), result.CPU
	place := func(row report.Row) int { return s.order[rowName{row.Package, row.Name}] }
	slices.SortStableFunc(r.Benchmarks, func(a, b report.Row) int { return cmp.Compare(place(a), place(b)) })
	r.AddBench(report.BenchOutcome{
		Seconds: time.Since(started).Seconds(), Log: s.log.String() + result.Log,
		WhyNothing: c.whyNothing(), Warnings: s.warnings(result),
	})
	return nil
}

// whyNothing gives the likeliest reason, in case no benchmark was compared.
func (c *comparison) whyNothing() string {
	rows := c.report.Benchmarks
	switch {
	case len(c.change.Base.BrokenModules) > 0 && len(c.change.Base.Packages) == 0:
		return "the base does not build"
	case len(c.change.Base.Packages)+len(c.change.Candidate.Packages) == 0:
		return "the repository has no Go module with packages"
	case len(rows) == 0 && cmp.Or(c.Bench, c.settings.Bench.String()) != "":
		return "no benchmark matches " + cmp.Or(c.Bench, c.settings.Bench.String())
	case len(rows) == 0:
		return "the packages have no benchmarks; if build tags hide some, set tags in .patchbench.yaml"
	}
	first := rows[0]
	reason := first.Label() + " is " + string(first.Verdict)
	if first.Reason != "" {
		reason += " (" + first.Reason + ")"
	}
	if len(rows) > 1 {
		reason = "no benchmark could be compared on both sides; " + reason
	}
	return reason
}

// warnings name the benchmarks that the vote does not fully cover.
func (s *survey) warnings(result *measure.Result) []string {
	var warnings []string
	for _, gap := range []struct {
		text  string
		names []string
	}{
		{"The patch removes ", s.removed},
		{"The patch skips ", s.skipped},
		{"The patch edits the code of ", s.edited},
		{"The candidate takes much longer than it reports in ", result.Unaccounted},
		{"Left out: ", result.LeftOut},
		{"The machine was busy during ", result.Busy},
	} {
		if len(gap.names) > 0 {
			warnings = append(warnings, gap.text+report.List(gap.names)+".")
		}
	}
	return warnings
}
