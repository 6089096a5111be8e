package web

import (
	"io"

	"github.com/patchbench/patchbench/internal/report"
)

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
