package report

// Escape makes one line of text fit to stand beside a [Markdown] or [Jira] comment.
func Escape(text string, format Format) string {
	if format == Jira {
		return jira{}.escape(text)
	}
	return markdown{}.escape(text)
}
