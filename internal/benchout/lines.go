package benchout

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLine is below the length at which x/perf's reader gives up on a file.
const maxLine = 60 << 10

var (
	prefix       = []byte("Benchmark")
	noBreakSpace = []byte("\u00a0")
	// header matches the headers that matter. Any other "key: value" is a log line.
	header = regexp.MustCompile(`^(?:(?:pkg|goos|goarch): +\S+|cpu: .*|Unit .*)\t*$`)
	// outcome captures how a benchmark ended without a result, and its name.
	outcome = regexp.MustCompile(`--- (FAIL|SKIP): Benchmark(\S*)`)
	// packageFailure is all that go test says of a panic or of a failed build.
	packageFailure = regexp.MustCompile(`^FAIL\s+(\S+)\s+(?:[\d.]+s|\[\w+ failed\])$`)
	// ending matches the last line of a test program, of go test, or of gotestsum.
	ending = regexp.MustCompile(`^(?:PASS$|FAIL$|(?:ok|FAIL)\s+\S+\s+(?:[\d.]+s|[(\[])|DONE \d+ (?:tests|runs))`)
	// summary starts the part in which gotestsum prints some results again.
	summary = regexp.MustCompile(`^=== (?:Skipped|Failed)$`)
	// figures matches the second half of a result as the testing package pads it.
	figures = regexp.MustCompile(` *\d+\t *(?:[-+]?[\d.]+|NaN|[-+]Inf) \S+(?:\t *\S+ \S+)*$`)
	// gluedName matches a name that follows output which lacked a newline.
	gluedName = regexp.MustCompile(`Benchmark\S* *\t`)
	// spacedName and spacedFigures are the two halves once their tabs are lost.
	spacedName    = regexp.MustCompile(`^Benchmark(?:[^a-z\s]\S*  |\S*-\d+(?: |$))`)
	spacedFigures = regexp.MustCompile(`\d+\s+[\d.]+ ns/op(?:\s+\S+ \S+)*$`)
)

// tidier keeps the headers and results of one program's output, one to a line, and notes the rest.
// The testing package writes a name and its figures separately, so output can come between them.
type tidier struct {
	*Output
	kept    []byte
	pkg     string
	pending []byte // a name that still awaits its figures, with its tab if it had one
	// running holds from a result to the end of its run.
	running               bool
	pastHeader, repeating bool
}

// tidy appends the lines of text that x/perf should read.
func (o *Output) tidy(kept, text []byte) []byte {
	t := tidier{Output: o, kept: kept}
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, " \r\n")
		if bytes.Contains(line, noBreakSpace) { // pasted from a web page
			line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
		}
		for part := range bytes.SplitSeq(line, []byte("\r")) { // progress meters end theirs so
			t.read(bytes.TrimLeft(part, "\x16")) // ^V frames lines for test2json
		}
	}
	o.Interrupted = o.Interrupted || t.awaitsFigures()
	t.endRun(false)
	return t.kept
}

func (t *tidier) read(line []byte) {
	short := len(line) < maxLine
	if short && isResult(line) {
		t.keepResult(line)
		return
	}
	if bytes.HasPrefix(line, []byte("goarch: ")) {
		t.endRun(false)
	}
	switch m := outcome.FindSubmatch(line); {
	// Among results, "cpu: 93%" is a log line.
	case short && !t.awaitsFigures() && header.Match(line) && (!t.pastHeader || !bytes.HasPrefix(line, []byte("cpu"))):
		t.kept, t.pastHeader = append(append(t.kept, line...), '\n'), false
		if pkg, ok := bytes.CutPrefix(line, []byte("pkg:")); ok {
			t.pkg = string(bytes.TrimSpace(pkg))
		}
	case m != nil && string(m[1]) == "FAIL":
		t.Failed, t.pending = append(t.Failed, string(m[2])), nil
	case m != nil:
		t.Skipped, t.pending = append(t.Skipped, string(m[2])), nil
	case ending.Match(line):
		if m := packageFailure.FindSubmatch(line); m != nil {
			t.FailedPackages = append(t.FailedPackages, string(m[1]))
		}
		// Between a name and its figures, a lone word is the benchmark's own.
		if !t.awaitsFigures() || bytes.ContainsAny(line, " \t") {
			t.endRun(true)
		}
	case summary.Match(line):
		t.repeating = t.pastHeader
	default:
		t.readHalves(line)
	}
}

// readHalves looks for a name, for the figures of the pending name, or for both.
func (t *tidier) readHalves(line []byte) {
	if names := gluedName.FindAllIndex(line, -1); names != nil {
		last := names[len(names)-1]
		t.await(line[last[0]:last[1]])
		line = line[last[1]:]
	} else if name := spacedName.Find(line); name != nil && !t.awaitsFigures() {
		t.await(name)
		line = line[len(name):]
	}
	if t.pending == nil || len(t.pending) >= maxLine/2 {
		return
	}
	secondHalf := spacedFigures
	if t.awaitsFigures() {
		secondHalf = figures
	}
	if rest := secondHalf.Find(line[max(0, len(line)-maxLine/2):]); rest != nil {
		line, t.pending = slices.Concat(t.pending, []byte(" "), rest), nil
		t.keepResult(line)
	}
}

// awaitsFigures reports whether the pending name is surely the first half of a result.
func (t *tidier) awaitsFigures() bool { return bytes.HasSuffix(t.pending, []byte("\t")) }

// await gives up on any name that is pending.
func (t *tidier) await(name []byte) {
	if t.pending != nil {
		t.Unread = append(t.Unread, string(bytes.TrimSpace(t.pending[len(prefix):])))
	}
	t.pending = name
}

func (t *tidier) keepResult(line []byte) {
	t.await(nil)
	if !t.repeating {
		t.kept, t.running, t.pastHeader = append(append(t.kept, line...), '\n'), true, true
	}
}

func (t *tidier) endRun(announced bool) {
	if t.running && !announced {
		t.Unfinished = append(t.Unfinished, t.pkg)
	}
	t.await(nil)
	t.Finished = t.Finished || t.running && announced
	t.running, t.repeating = false, false
}

// isResult reports whether a line starts with a name, a count, a number and a unit.
func isResult(line []byte) bool {
	rest, named := bytes.CutPrefix(line, prefix)
	if next, _ := utf8.DecodeRune(rest); !named || unicode.IsLower(next) {
		return false
	}
	var fields [4][]byte
	for i := range fields {
		fields[i], rest = cutField(rest)
	}
	count, number, unit := fields[1], fields[2], fields[3]
	// The testing package puts a tab after the name and after the count; a benchmark's own words do not.
	return digitsOr(count, "") && digitsOr(number, ".,+-eENaInf") && !digitsOr(unit, ".") &&
		(bytes.Count(line, []byte("\t")) != 1 || bytes.Contains(line, []byte("/op")))
}

// cutField returns the text up to the first blank, and what follows the blanks there.
func cutField(text []byte) (field, rest []byte) {
	end := 0
	for end < len(text) && text[end] != ' ' && text[end] != '\t' {
		end++
	}
	next := end
	for next < len(text) && (text[next] == ' ' || text[next] == '\t') {
		next++
	}
	return text[:end], text[next:]
}

func digitsOr(word []byte, others string) bool {
	for _, c := range word {
		if (c < '0' || c > '9') && strings.IndexByte(others, c) < 0 {
			return false
		}
	}
	return true
}
