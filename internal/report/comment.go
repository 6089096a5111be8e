package report

import (
	"fmt"
	"path"
	"strings"

	"github.com/patchbench/patchbench/internal/verdict"
)

// markup is a tracker's comment language. Its methods take finished markup,
// apart from escape and preformatted, which take text.
type markup interface {
	// limit is the tracker's size limit, less room for a caller's own lines.
	limit() int
	escape(text string) string
	headline(vote verdict.Vote) string
	vote(vote verdict.Vote) string
	header(cells ...string) string
	row(cells ...string) string
	link(label, url string) string
	preformatted(text string) string
}

// maxCommentRows keeps a comment short enough to read; the page has the rest.
const maxCommentRows = 40

// renderComment writes the vote, the table, the rows that changed and the link.
func renderComment(r *Report, m markup) string {
	text := func(s string) string { return m.escape(shorten(s, 300)) }
	var head strings.Builder
	fmt.Fprintf(&head, "%s\n\n%s\n\n", m.headline(r.Vote), text(r.Summary))
	head.WriteString(m.header("Vote", "Subsystem", "Runtime", "Logfile", "Comment"))
	for _, c := range r.Checks {
		logfile := ""
		if c.Log != "" && r.URL != "" {
			logfile = m.link("log", r.URL+"/logs/"+string(c.Subsystem))
		}
		head.WriteString(m.row(m.vote(c.Vote), string(c.Subsystem), Runtime(c.Seconds), logfile, text(c.Comment)))
	}
	head.WriteString(m.row("", "", Runtime(r.Seconds), "", ""))

	var foot strings.Builder
	if len(r.Profiles) > 0 {
		foot.WriteString("\n" + text(r.Profiles[0].Finding()) + "\n")
	}
	for _, c := range r.Checks {
		if c.Vote == verdict.Fail && c.Log != "" && r.URL == "" {
			foot.WriteString("\n" + m.preformatted(excerpt(c.Log, 20, 1500)))
		}
	}
	foot.WriteString("\n" + m.header("Subsystem", "Report/Notes"))
	facts := r.Footer()
	for _, fact := range facts[:min(len(facts), 8)] {
		foot.WriteString(m.row(fact.Key, text(fact.Value)))
	}
	if r.URL != "" {
		foot.WriteString("\n" + m.link("Full report", r.URL) + "\n")
	}
	foot.WriteString("\nThis message was automatically generated.\n")

	return head.String() + commentRows(r, m, m.limit()-head.Len()-foot.Len()) + foot.String()
}

// commentRows lists the notable rows, worst first, in at most room bytes.
func commentRows(r *Report, m markup, room int) string {
	rows := r.Notable()
	if len(rows) == 0 {
		return ""
	}
	shared := sharedDirectory(r.Benchmarks)
	var b strings.Builder
	b.WriteString("\n" + m.header("Package", "Benchmark", "Unit", "Base", "Candidate", "Change", "Interval", "Verdict"))
	for i, row := range rows {
		c := row.Cells()
		cells := []string{strings.TrimPrefix(row.Package, shared), row.Label(), row.Unit, c.Base, c.Candidate, c.Change, c.Interval, row.verdictLabel()}
		for j := range cells {
			cells[j] = m.escape(shorten(cells[j], 200))
		}
		line := m.row(cells...)
		if i == maxCommentRows || b.Len()+len(line) > room {
			fmt.Fprintf(&b, "\nNot shown: %s.\n", Count(len(rows)-i, "more row"))
			break
		}
		b.WriteString(line)
	}
	return b.String()
}

// sharedDirectory is the start, up to a slash, that all the rows' packages have in common.
func sharedDirectory(rows []Row) string {
	shared, _ := path.Split(rows[0].Package)
	for _, row := range rows {
		for !strings.HasPrefix(row.Package, shared) {
			shared, _ = path.Split(shared[:len(shared)-1])
		}
	}
	return shared
}

func shorten(s string, maxRunes int) string {
	if runes := []rune(s); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return s
}
