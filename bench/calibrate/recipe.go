package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// followRecipe does what benchstat's documentation advises, and puts its answer in the form of a report.
func (l *lab) followRecipe(ctx context.Context, repo string, _ []string) (*report.Report, error) {
	branches := []string{testbed.BaseBranch, testbed.HeadBranch}
	results := map[string][]byte{}
	for _, branch := range branches {
		if _, err := output(ctx, repo, "git", "worktree", "add", "--detach", repo+"-"+branch, branch); err != nil {
			return nil, err
		}
	}
	for range 10 {
		for _, branch := range branches {
			out, err := output(ctx, repo+"-"+branch, "go", "test", "-run=^$", "-bench=.", "./...")
			if err != nil {
				return nil, err
			}
			results[branch] = append(results[branch], out...)
		}
	}
	for branch, text := range results {
		if err := os.WriteFile(filepath.Join(repo, branch+".txt"), text, 0o644); err != nil {
			return nil, err
		}
	}
	table, err := output(ctx, repo, filepath.Join(l.bin, "benchstat"), "-format=csv", branches[0]+".txt", branches[1]+".txt")
	if err != nil {
		return nil, err
	}
	return readBenchstat(table)
}

// readBenchstat takes each significant change for a flag, as a reviewer would.
func readBenchstat(table []byte) (*report.Report, error) {
	reader := csv.NewReader(bytes.NewReader(table))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	r := &report.Report{}
	for _, record := range records {
		const deltaColumn, pColumn = 5, 6
		if len(record) <= pColumn || !strings.HasPrefix(record[pColumn], "p=") {
			continue
		}
		row := report.Row{Unit: verdict.UnitTime, Verdict: verdict.Same}
		row.Name, row.Procs = benchout.SplitProcs(record[0])
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(record[deltaColumn], "%"), 64); err == nil {
			row.Change, row.Verdict = report.Figure(percent/100), verdict.Better
			if percent > 0 {
				row.Verdict = verdict.Worse
			}
		}
		r.Benchmarks = append(r.Benchmarks, row)
	}
	r.AddBench(report.BenchOutcome{})
	r.Conclude()
	return r, err
}
