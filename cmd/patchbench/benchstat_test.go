package main

import (
	"encoding/csv"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
)

// The sizes reach the exact test and the approximate one, with ties and without.
func TestDiffAgreesWithBenchstat(t *testing.T) {
	const benchmarks = 120
	for _, sizes := range []struct {
		old, current int
		untied       bool
	}{{1, 1, false}, {6, 6, false}, {7, 10, false}, {10, 7, false}, {20, 20, false}, {20, 20, true}, {9, 14, true}, {30, 30, false}, {60, 60, false}} {
		results := func(seed uint64, samples int) string {
			return tempFile(t, "results.txt", testbed.Results{Benchmarks: benchmarks, Samples: samples, Untied: sizes.untied}.Text(seed))
		}
		old, current := results(1, sizes.old), results(2, sizes.current)
		ours := map[[2]string]report.Row{}
		for _, row := range invoke(t, "", "diff", old, current, "--format", "json").report(t).Benchmarks {
			ours[[2]string{row.Label(), row.Unit}] = row
		}
		out, err := exec.Command("go", "tool", "benchstat", "-format", "csv", old, current).Output()
		testbed.Check(t, err)
		reader := csv.NewReader(strings.NewReader(string(out)))
		reader.FieldsPerRecord = -1
		records, err := reader.ReadAll()
		testbed.Check(t, err)

		unit, checked := "", 0
		for _, record := range records {
			if len(record) > 2 && record[2] == "CI" {
				unit = record[1]
			}
			row, found := ours[[2]string{record[0], unit}]
			if !found {
				continue
			}
			checked++
			near := func(got float64, text string, tolerance float64) bool {
				want, err := strconv.ParseFloat(text, 64)
				return err == nil && math.Abs(got-want) <= tolerance
			}
			p, _, _ := strings.Cut(strings.TrimPrefix(record[6], "p="), " ")
			switch {
			case strings.HasPrefix(p, "n="): // benchstat leaves out a p of exactly 0
				p = "0"
			case strings.HasPrefix(p, "1."): // and its p can pass 1
				p = "1"
			}
			if !near(*row.Base, record[1], *row.Base*1e-9) || !near(*row.Candidate, record[3], *row.Candidate*1e-9) || !near(*row.P, p, 0.000501) {
				t.Errorf("%v samples, %s: got %v, %v and p=%v, but benchstat has %v", sizes, unit, *row.Base, *row.Candidate, *row.P, record)
			}
		}
		if checked != 3*benchmarks {
			t.Errorf("%v samples: benchstat has %d of our %d rows", sizes, checked, 3*benchmarks)
		}
	}
}
