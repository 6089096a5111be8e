package web

import (
	"io"
	"strings"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
)

// ComparisonPage shows a comparison's progress and then its report.
type ComparisonPage struct {
	model.Comparison
	Classic    bool // show the old/new/delta table in place of today's
	MayControl bool
	// NoRunner is set while it is queued and no runner with RunnerLabel is online.
	NoRunner    bool
	RunnerLabel string
	Tracker     TrackerPanel
}

func (ComparisonPage) template() string { return "comparison.html" }

// A diffTable is one package's rows in one unit.
type diffTable struct {
	report.Table
	OpensPackage bool
	Geomean      *report.Cells
}

// Tables returns the benchstat diff, or the part of it that a running comparison has decided.
func (p ComparisonPage) Tables() []diffTable {
	r := p.Report
	if r == nil {
		r = &report.Report{Benchmarks: p.Progress.Decided}
	}
	var tables []diffTable
	for i, table := range r.Tables() {
		t := diffTable{Table: table, OpensPackage: i == 0 || tables[i-1].Package != table.Package}
		if geomean, ok := table.Geomean(); ok && p.Report != nil {
			t.Geomean = new(geomean.Cells())
		}
		tables = append(tables, t)
	}
	return tables
}

// ClassicTable returns the text of the classic benchstat table.
func (p ComparisonPage) ClassicTable() (string, error) {
	var text strings.Builder
	err := report.Render(&text, p.Report, report.Benchstat)
	return text.String(), err
}

// Downloads lists the files of a finished comparison.
func (ComparisonPage) Downloads() []Download { return Downloads }

// PatchFile is the name under which the submitted patch is downloaded.
const PatchFile = "change.patch"

// A Download is a file that is made from a report.
type Download struct {
	Name, MediaType, About string
	Write                  func(io.Writer, *report.Report) error
}

const plainText = "text/plain; charset=utf-8"

// Downloads are served below a comparison's address, in files/.
var Downloads = []Download{
	{"base.txt", plainText, "the base's samples, for benchstat", samplesOf(report.BaseSide)},
	{"candidate.txt", plainText, "the candidate's samples", samplesOf(report.CandidateSide)},
	{"report.json", "application/json", "the whole report", renderedAs(report.JSON)},
	{"report.txt", plainText, "as a terminal shows it", renderedAs(report.Text)},
	{"report.md", plainText, "a comment for GitHub or GitLab", renderedAs(report.Markdown)},
	{"report.jira", plainText, "a comment for Jira", renderedAs(report.Jira)},
}

func samplesOf(side report.Side) func(io.Writer, *report.Report) error {
	return func(w io.Writer, r *report.Report) error { return report.WriteSamples(w, r, side) }
}

func renderedAs(format report.Format) func(io.Writer, *report.Report) error {
	return func(w io.Writer, r *report.Report) error { return report.Render(w, r, format) }
}
