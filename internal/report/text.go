package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchbench/patchbench/internal/verdict"
)

func renderText(r *Report) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s overall: %s\n\n", r.Vote, r.Summary)

	votes := [][]string{{"| Vote", "| Subsystem", "| Runtime", "| Comment"}}
	for _, c := range r.Checks {
		votes = append(votes, []string{fmt.Sprintf("| %3s", c.Vote), "| " + string(c.Subsystem), "| " + Runtime(c.Seconds), "| " + c.Comment})
	}
	votes = append(votes, []string{"|", "|", "| " + Runtime(r.Seconds), "|"})
	writeColumns(&b, votes, " ")

	for _, c := range r.Checks {
		if c.Vote != verdict.Pass && c.Log != "" {
			fmt.Fprintf(&b, "\n--- %s log ---\n%s\n", c.Subsystem, excerpt(c.Log, 60, 8000))
		}
	}

	pkg := ""
	for _, table := range r.Tables() {
		b.WriteByte('\n')
		if table.Package != pkg {
			pkg = table.Package
			fmt.Fprintf(&b, "pkg: %s\n", pkg)
		}
		writeTable(&b, table)
	}

	for _, p := range r.Profiles {
		writeProfile(&b, p)
	}

	b.WriteByte('\n')
	var footer [][]string
	for _, fact := range r.Footer() {
		footer = append(footer, []string{fact.Key + ":", fact.Value})
	}
	if r.URL != "" {
		footer = append(footer, []string{"report:", r.URL})
	}
	writeColumns(&b, footer, " ")
	return b.String()
}

func writeTable(b *strings.Builder, table Table) {
	lines := [][]string{{table.Unit, "base", "candidate", "change", "interval", "p", "n", "verdict", ""}}
	rows := table.Rows
	if geomean, ok := table.Geomean(); ok {
		rows = append(slices.Clip(rows), geomean)
	}
	for _, row := range rows {
		c := row.Cells()
		remark := row.Reason
		if row.Unit == verdict.UnitTime {
			remark = joinWords("; ", remark, joinWords(": ", string(row.Method), row.MethodNote))
		}
		lines = append(lines, []string{row.Label(), c.Base, c.Candidate, c.Change, c.Interval, c.P, c.N, row.verdictLabel(), remark})
	}
	writeColumns(b, lines, "  ", 1, 2, 3, 4, 5, 6)
}

func writeProfile(b *strings.Builder, p Profile) {
	const shown = 5
	fmt.Fprintf(b, "\nWhere the %s of %s moved (* marks what the patch touches):\n", p.Unit, p.Name)
	var lines [][]string
	for _, f := range p.Functions[:min(len(p.Functions), shown)] {
		lines = append(lines, []string{f.Moved(p.Unit), map[bool]string{true: "*"}[f.Touched], f.Name})
	}
	writeColumns(b, lines, " ", 0)
}

func (r Row) verdictLabel() string {
	if r.Advisory {
		return string(r.Verdict) + " (no vote)"
	}
	return string(r.Verdict)
}

// writeColumns aligns cells to the left, or to the right in the listed columns.
// text/tabwriter cannot mix the two.
func writeColumns(b *strings.Builder, lines [][]string, gap string, rightAligned ...int) {
	if len(lines) == 0 {
		return
	}
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, cells := range lines {
		for i, cell := range cells[:len(cells)-1] {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if slices.Contains(rightAligned, i) {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		b.WriteString(strings.TrimRight(strings.Join(cells, gap), " "))
		b.WriteByte('\n')
	}
}

// excerpt returns the start of a log, where compilers and tests put the cause.
func excerpt(log string, maxLines, maxBytes int) string {
	log = strings.TrimRight(log, "\n")
	lines := strings.SplitN(log, "\n", maxLines+1)
	kept := strings.Join(lines[:min(len(lines), maxLines)], "\n")
	if len(kept) > maxBytes {
		kept = strings.ToValidUTF8(kept[:maxBytes], "")
	}
	if len(kept) < len(log) {
		kept += "\n[cut; the JSON report has the whole log]"
	}
	return kept
}
