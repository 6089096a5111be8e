package settings

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
)

// plainWords turn yaml's messages, which name Go types, into ones about the file.
var plainWords = []struct {
	message *regexp.Regexp
	plain   string
}{
	{regexp.MustCompile(`yaml: unmarshal errors:\n  `), ""},
	{regexp.MustCompile(`field (.*) not found in type \S+`), `unknown key "$1"`},
	{regexp.MustCompile(`cannot unmarshal .* into (\[\]\S+|settings\.Packages)`), "expected a list, such as [a, b]"},
	{regexp.MustCompile(`cannot unmarshal .* into bool`), "expected true or false"},
	{regexp.MustCompile(`cannot unmarshal .* into string`), "expected a single value"},
	{regexp.MustCompile(`cannot unmarshal .* into \S+`), "expected keys with values"},
	{regexp.MustCompile(`character that cannot start any token`), "a tab for indentation, or a ` or @ that needs quotes"},
	{regexp.MustCompile(`unknown anchor .* referenced`), "a value that starts with * needs quotes"},
	{regexp.MustCompile(`(invalid|incomplete) .*UTF-8 .*`), "the text is not UTF-8; save the file in that encoding"},
	{regexp.MustCompile(`\n  `), "; "},
}

var (
	// syntaxError captures the problem, without the line that yaml gives. That one
	// is often missing, one short, or where the enclosing block began.
	syntaxError = regexp.MustCompile(`^yaml: (?:line \d+: )?([^\n]*)$`)
	fence       = regexp.MustCompile("^(```|~~~)")
)

// explain says what is wrong with a text that decode refused, and on which line.
func explain(text []byte, err error) string {
	lines := bytes.SplitAfter(text, []byte("\n"))
	if i := slices.IndexFunc(lines, fence.Match); i >= 0 {
		return fmt.Sprintf("line %d: a Markdown fence is not YAML; keep only what is inside the fences", i+1)
	}
	message := plain(err)
	if m := syntaxError.FindStringSubmatch(message); m != nil {
		// The mistake is on the last line of the shortest start that is refused for it.
		line := sort.Search(len(lines), func(n int) bool {
			_, err := decode(bytes.Join(lines[:n], nil))
			return err != nil && plain(err) == message
		})
		message = fmt.Sprintf("line %d: %s", line, m[1])
		if line > 0 && bytes.Contains(lines[line-1], []byte("\u00a0")) {
			message += "; the line has a no-break space, as text copied from a web page does"
		}
	}
	return message
}

func plain(err error) string {
	message := err.Error()
	for _, words := range plainWords {
		message = words.message.ReplaceAllString(message, words.plain)
	}
	return message
}
