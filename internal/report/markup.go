package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/internal/verdict"
)

// Escape makes one line of text fit to stand beside a [Markdown] or [Jira] comment.
func Escape(text string, format Format) string {
	if format == Jira {
		return jira{}.escape(text)
	}
	return markdown{}.escape(text)
}

// markdown is the dialect of GitHub, GitLab and Gitea.
type markdown struct{}

func (markdown) limit() int { return 65536 - 1024 }

var (
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$]")
	// Mentions, issue references, emoji and bare links are found in the
	// rendered text, where a backslash no longer hides them. Code spans are left alone.
	markdownLive = regexp.MustCompile(`\S*(?:[@#!%]\w|:\S+:|://|www\.)\S*|^/\S*`)
)

func (markdown) escape(text string) string {
	var b strings.Builder
	last := 0
	for _, span := range markdownLive.FindAllStringIndex(text, -1) {
		word := text[span[0]:span[1]]
		fence := fenceFor(word, 1)
		b.WriteString(markdownSyntax.ReplaceAllString(text[last:span[0]], `\$0`))
		// In a table a pipe ends the cell even inside a code span.
		b.WriteString(fence + " " + strings.ReplaceAll(word, "|", `\|`) + " " + fence)
		last = span[1]
	}
	return b.String() + markdownSyntax.ReplaceAllString(text[last:], `\$0`)
}

// fenceFor returns a run of at least n backticks that text does not hold.
func fenceFor(text string, n int) string {
	fence := strings.Repeat("`", n)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

func (markdown) headline(vote verdict.Vote) string {
	emoji := map[verdict.Vote]string{verdict.Pass: ":confetti_ball:", verdict.Abstain: ":grey_question:", verdict.Fail: ":broken_heart:"}
	return fmt.Sprintf("%s **%s overall**", emoji[vote], vote)
}

func (markdown) vote(vote verdict.Vote) string {
	emoji := map[verdict.Vote]string{verdict.Pass: ":green_heart:", verdict.Abstain: ":ok:", verdict.Warn: ":warning:", verdict.Fail: ":x:"}
	return string(vote) + " " + emoji[vote]
}

func (m markdown) header(cells ...string) string {
	return m.row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func (markdown) row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (markdown) link(label, url string) string { return "[" + label + "](" + url + ")" }

func (markdown) preformatted(text string) string {
	fence := fenceFor(text, 3)
	return fence + "\n" + text + "\n" + fence + "\n"
}

// jira is Jira's wiki markup.
type jira struct{}

func (jira) limit() int { return 32767 - 1024 }

var (
	jiraSyntax = regexp.MustCompile(`[-#*_+?^~|%{}\[\]()!@]`)
	// A backslash cannot escape these: itself, entities, and the eyes of emoticons.
	jiraEntities = strings.NewReplacer(`\`, "&#92;", "&", "&amp;", ":", "&#58;", ";", "&#59;")
	jiraFence    = regexp.MustCompile(`(?i)\{(noformat)`)
	jiraColours  = map[verdict.Vote]string{verdict.Pass: "green", verdict.Abstain: "blue", verdict.Warn: "orange", verdict.Fail: "red"}
)

func (jira) escape(text string) string {
	var b strings.Builder
	for i, r := range text {
		char := string(r)
		endsWord := i+1 == len(text) || text[i+1] == ' '
		switch {
		case jiraSyntax.MatchString(char):
			b.WriteString(`\` + char)
		case (r == ':' || r == ';') && endsWord:
			b.WriteString(char)
		default:
			b.WriteString(jiraEntities.Replace(char))
		}
	}
	return b.String()
}

func (jira) headline(vote verdict.Vote) string {
	icon := map[verdict.Vote]string{verdict.Pass: "(/)", verdict.Abstain: "(i)", verdict.Fail: "(x)"}
	return fmt.Sprintf("| %s *{color:%s}%s overall{color}* |", icon[vote], jiraColours[vote], vote)
}

func (jira) vote(vote verdict.Vote) string {
	return fmt.Sprintf("{color:%s}%s{color}", jiraColours[vote], vote)
}

func (jira) header(cells ...string) string { return "|| " + strings.Join(cells, " || ") + " ||\n" }

func (jira) row(cells ...string) string { return markdown{}.row(cells...) }

func (jira) link(label, url string) string { return "[" + label + "|" + url + "]" }

func (jira) preformatted(text string) string {
	return "{noformat}\n" + jiraFence.ReplaceAllString(text, "{ $1") + "\n{noformat}\n"
}
