package web

import (
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

var functions = template.FuncMap{
	"static":    staticURL,
	"runtime":   report.Runtime,
	"count":     report.Count,
	"join":      strings.Join,
	"voteClass": voteClass,
	"ago":       ago,
	"sentence":  sentence,
	"short":     func(commit string) string { return commit[:min(len(commit), 12)] },
}

func voteClass(vote verdict.Vote) string {
	return map[verdict.Vote]string{verdict.Pass: "pass", verdict.Fail: "fail", verdict.Warn: "warn", verdict.Abstain: "abstain"}[vote]
}

func ago(t time.Time) string {
	switch elapsed := time.Since(t); {
	case elapsed < time.Minute:
		return "just now"
	case elapsed < time.Hour:
		return report.Count(int(elapsed.Minutes()), "minute") + " ago"
	case elapsed < 48*time.Hour:
		return report.Count(int(elapsed.Hours()), "hour") + " ago"
	}
	return t.UTC().Format("2 Jan 2006")
}

// sentence starts an error's text with a capital, unless its first word is a name such as a file's.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if text == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
