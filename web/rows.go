package web

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// A rowKey identifies a row across reports.
type rowKey struct{ Package, Label, Unit string }

// A rowView is a row with its place in the report.
type rowView struct {
	*report.Row
	Key       rowKey
	Index     int
	Threshold float64 // its own, or else the report's
	page      string  // the comparison's address, or empty while it runs
	notable   int     // its place among the notable rows, from 1; 0 if it is not one
}

func rowsOf(r *report.Report, page string) []rowView {
	places := map[rowKey]int{}
	for i, row := range r.Notable() {
		places[rowKey{row.Package, row.Label(), row.Unit}] = i + 1
	}
	rows, labels := make([]rowView, len(r.Benchmarks)), model.LastingLabels(r.Benchmarks)
	for i := range rows {
		row := &r.Benchmarks[i]
		rows[i] = rowView{
			Row: row, Key: rowKey{row.Package, labels[i], row.Unit}, Index: i, Threshold: cmp.Or(row.Threshold, r.Threshold),
			page: page, notable: places[rowKey{row.Package, row.Label(), row.Unit}],
		}
	}
	return rows
}

// notableOf picks the rows that a reviewer must see, worst first.
func notableOf(rows []rowView) []rowView {
	notable := slices.DeleteFunc(slices.Clone(rows), func(r rowView) bool { return r.notable == 0 })
	slices.SortFunc(notable, byUrgency)
	return notable
}

// Path is the address of the row's own page, if it has one yet.
func (r rowView) Path() string {
	if r.page == "" {
		return ""
	}
	return r.page + "/rows/" + strconv.Itoa(r.Index)
}

// Unchanged reports whether a reviewer can skip the row.
func (r rowView) Unchanged() bool { return r.Verdict == verdict.Same || r.Verdict == verdict.Identical }

// Cells gives a very large change as a factor, and each of its sides a scale of its own.
func (r rowView) Cells() report.Cells {
	cells := r.Row.Cells()
	if valueOf(r.Change) >= tenfold {
		cells.Base, cells.Candidate, cells.Change = amount(valueOf(r.Base), r.Unit), amount(valueOf(r.Candidate), r.Unit), percent(*r.Change)
		if cells.Interval != "" {
			cells.Interval = "[" + factor(*r.Low) + ", " + factor(*r.High) + "]"
		}
	}
	return cells
}

func valueOf(figure *float64) float64 {
	if figure == nil {
		return 0
	}
	return *figure
}

// Gauge draws the interval against zero and the threshold. Every row has one
// scale, in thresholds: even near zero, and logarithmic out to the edges.
func (r rowView) Gauge() template.HTML {
	if r.Change == nil {
		return ""
	}
	const center, reach, edge = 60, 56, 20 // pixels, pixels, thresholds
	const assumedThreshold = 0.05          // while a run has not reported its own
	threshold := cmp.Or(r.Threshold, assumedThreshold)
	x := func(change float64) float64 {
		return center + reach*max(-1, min(1, math.Asinh(change/threshold)/math.Asinh(edge)))
	}
	interval := ""
	if r.Low != nil && r.High != nil {
		interval = fmt.Sprintf(`<path class="range" d="M%.1f 9H%.1f"/>`, x(*r.Low), x(*r.High))
	}
	dot := fmt.Sprintf(`<circle cx="%.1f" cy="9" r="3"/>`, x(*r.Change))
	if math.Abs(*r.Change) > edge*threshold { // an arrowhead, for off the scale
		dot = fmt.Sprintf(`<path d="M%.1f 4v10l%.0f-5Z"/>`, x(*r.Change)-math.Copysign(5, *r.Change), math.Copysign(9, *r.Change))
	}
	// Only numbers go into this markup.
	return template.HTML(fmt.Sprintf(`<svg class="gauge" viewBox="0 0 120 18" aria-hidden="true"><path class="band" d="M%.1f 1H%.1fV17H%.1[1]fZM4 8.5h112v1H4Z"/>`+
		`<path class="zero" d="M60 0V18"/>%[3]s%s</svg>`, x(-threshold), x(threshold), interval, dot))
}
