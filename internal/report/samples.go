package report

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/perf/benchstat" //nolint:staticcheck // Deprecated, and the only source of the classic table.

	"github.com/patchbench/patchbench/internal/verdict"
)

// Side is one of the two things compared.
type Side int

// The sides.
const (
	BaseSide Side = iota
	CandidateSide
)

// String is the side's name in reports and in the names of sample files.
func (s Side) String() string { return [...]string{"base", "candidate"}[s] }

// Of returns one side's values.
func (s Samples) Of(side Side) []float64 { return [...][]float64{s.Base, s.Candidate}[side] }

// WriteSamples writes one side's samples, in run order, as go test prints
// them, for the benchstat command to read.
func WriteSamples(w io.Writer, r *Report, side Side) error {
	_, err := w.Write(sampleFile(r, side))
	return err
}

func sampleFile(r *Report, side Side) []byte {
	var b bytes.Buffer
	for _, fact := range []Fact{{"goos", r.Machine.OS}, {"goarch", r.Machine.Arch}, {"cpu", r.Machine.CPU}} {
		if fact.Value != "" {
			fmt.Fprintf(&b, "%s: %s\n", fact.Key, fact.Value)
		}
	}
	pkg := ""
	for _, rows := range byBenchmark(r.Benchmarks) {
		first := rows[0]
		if first.Package != pkg {
			pkg = first.Package
			fmt.Fprintf(&b, "pkg: %s\n", pkg)
		}
		name := "Benchmark" + first.Name + first.procsSuffix()
		for i := 0; ; i++ {
			values := sampleValues(rows, side, i)
			if values == "" {
				break
			}
			iterations := 1
			if i < len(first.Samples.Iterations) {
				iterations = first.Samples.Iterations[i]
			}
			fmt.Fprintf(&b, "%s\t%d%s\n", name, iterations, values)
		}
	}
	return b.Bytes()
}

// sampleValues formats the i'th sample of each row, in the units that go test prints.
func sampleValues(rows []Row, side Side, i int) string {
	var b strings.Builder
	for _, row := range rows {
		values := row.Samples.Of(side)
		if i >= len(values) {
			continue
		}
		value, unit := values[i], row.Unit
		switch unit {
		case verdict.UnitTime:
			value, unit = value*1e9, "ns/op"
		case verdict.UnitThroughput:
			value, unit = value/1e6, "MB/s"
		}
		fmt.Fprintf(&b, "\t%s %s", strconv.FormatFloat(value, 'g', 10, 64), unit)
	}
	return b.String()
}

// renderClassic runs the old benchstat on the samples. It knows nothing of
// pairs, so its deltas and p-values are not the ones that vote.
func renderClassic(r *Report) (string, error) {
	var ranks verdict.RankTest
	quickUTest := func(old, current *benchstat.Metrics) (float64, error) {
		if old.Min == current.Max && old.Max == current.Min { // all equal, which has a note of its own
			return benchstat.UTest(old, current)
		}
		return ranks.P(old.RValues, current.RValues), nil
	}
	c := benchstat.Collection{Alpha: 0.05, AddGeoMean: true, DeltaTest: quickUTest, SplitBy: []string{"pkg"}}
	for side, name := range []string{"old", "new"} {
		if err := c.AddFile(name, bytes.NewReader(sampleFile(r, Side(side)))); err != nil {
			return "", fmt.Errorf("making the classic table: %w", err)
		}
	}
	var b strings.Builder
	benchstat.FormatText(&b, c.Tables())
	if b.Len() == 0 {
		return fmt.Sprintf("No benchmark was timed on both sides. %s overall: %s\n", r.Vote, r.Summary), nil
	}
	return b.String(), nil
}
