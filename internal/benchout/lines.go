package benchout

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// maxLine is below the length at which x/perf's reader gives up on a file.
const maxLine = 60 << 10

var (
	prefix       = []byte("Benchmark")
	noBreakSpace = []byte("\u00a0")
	// header matches the headers that matter. Any other "key: value" is a log line.
	header = regexp.MustCompile(`^(?:(?:pkg|goos|goarch): +\S+|cpu: .*|Unit .*)\t*$`)
	// failure captures the name of a benchmark that failed.
	failure = regexp.MustCompile(`--- FAIL: Benchmark(\S*)`)
	// packageFailure is all that go test says of a panic or of a failed build.
	packageFailure = regexp.MustCompile(`^FAIL\s+(\S+)\s+(?:[\d.]+s|\[\w+ failed\])$`)
	// endings show that a name will never get its figures.
	endings = [][]byte{[]byte("--- FAIL"), []byte("--- SKIP"), []byte("FAIL\t"), []byte("ok  \t")}
	// figures matches the second half of a result as the testing package pads it.
	figures = regexp.MustCompile(` *\d+\t *(?:[-+]?[\d.]+|NaN|[-+]Inf) \S+(?:\t *\S+ \S+)*$`)
	// gluedName matches a name that follows output which lacked a newline.
	gluedName = regexp.MustCompile(`Benchmark\S* *\t`)
)

// tidyLines keeps headers and results, one to a line, and notes what failed. The
// testing package writes a name and its figures separately, so output can come between them.
func (o *Output) tidyLines(text []byte) []byte {
	out := make([]byte, 0, len(text))
	var pending []byte // a name that still awaits its figures
	inHeader := true
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(bytes.TrimLeft(line, "\x16"), " \r\n") // ^V frames lines for test2json
		if bytes.Contains(line, noBreakSpace) {                       // pasted from a web page
			line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
		}
		switch {
		case len(line) < maxLine && isResult(line):
			out, pending, inHeader = append(append(out, line...), '\n'), nil, false
			continue
		// Among results, "cpu: 93%" is a log line.
		case len(line) < maxLine && pending == nil && header.Match(line) && (inHeader || !bytes.HasPrefix(line, []byte("cpu"))):
			out, inHeader = append(append(out, line...), '\n'), true
			continue
		}
		if m := failure.FindSubmatch(line); m != nil {
			o.Failed, pending = append(o.Failed, string(m[1])), nil
			continue
		}
		if m := packageFailure.FindSubmatch(line); m != nil {
			o.FailedPackages = append(o.FailedPackages, string(m[1]))
		}
		if startsWithAny(line, endings) {
			pending = nil
		}
		if bytes.IndexByte(line, '\t') < 0 {
			continue
		}
		if names := gluedName.FindAllIndex(line, -1); names != nil {
			last := names[len(names)-1]
			pending, line = line[last[0]:last[1]], line[last[1]:]
		}
		if pending != nil && len(pending) < maxLine/2 {
			if rest := figures.Find(line[max(0, len(line)-maxLine/2):]); rest != nil {
				out, pending, inHeader = append(append(append(out, pending...), rest...), '\n'), nil, false
			}
		}
	}
	return out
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

func startsWithAny(line []byte, starts [][]byte) bool {
	for _, start := range starts {
		if bytes.HasPrefix(line, start) {
			return true
		}
	}
	return false
}

// unwrapEvents turns go test -json back into text, package by package, since
// events of several packages can interleave. Other lines stay as they are.
func unwrapEvents(text []byte) []byte {
	if !bytes.Contains(text, []byte(`"Action"`)) {
		return text
	}
	var plain []byte
	var order []string
	outputs := map[string]*bytes.Buffer{}
	for line := range bytes.Lines(text) {
		event, ok := readEvent(line)
		if !ok {
			plain = append(plain, line...)
			continue
		}
		if outputs[event.pkg] == nil {
			order, outputs[event.pkg] = append(order, event.pkg), &bytes.Buffer{}
		}
		outputs[event.pkg].WriteString(event.output)
	}
	for _, pkg := range order {
		plain = append(append(plain, '\n'), outputs[pkg].Bytes()...)
	}
	return plain
}

type event struct{ pkg, output string }

// readEvent does without encoding/json, which would take longer than all the rest of a diff.
func readEvent(line []byte) (e event, ok bool) {
	gjson.ParseBytes(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "Action":
			ok = true
		case "Package":
			e.pkg = value.Str
		case "Output":
			e.output = value.Str
		}
		return true
	})
	return e, ok
}
