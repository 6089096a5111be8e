package benchout

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLine is below the length at which x/perf's reader gives up on a file.
const maxLine = 60 << 10

var (
	prefix = []byte("Benchmark")
	// header matches the headers that matter. Any other "key: value" is a log line.
	header = regexp.MustCompile(`^(?:(?:pkg|goos|goarch): +\S+|cpu: .*|Unit .*)\t*$`)
	// failure captures the name of a benchmark that failed.
	failure = regexp.MustCompile(`--- FAIL: Benchmark(\S*)`)
	// endings show that a name will never get its figures.
	endings = [][]byte{[]byte("--- FAIL"), []byte("--- SKIP"), []byte("FAIL\t"), []byte("ok  \t")}
	// figures matches the second half of a result as the testing package pads it.
	figures = regexp.MustCompile(` *\d+\t *(?:[-+]?[\d.]+|NaN|[-+]Inf) \S+(?:\t *\S+ \S+)*$`)
	// gluedName matches a name that follows output which lacked a newline.
	gluedName = regexp.MustCompile(`Benchmark\S* *\t`)
)

// tidyLines keeps headers and results, one to a line, and also returns the
// benchmarks that failed. The testing package writes a name and its figures
// separately, so output can come between them.
func tidyLines(text []byte) (out []byte, failed []string) {
	out = make([]byte, 0, len(text))
	var pending []byte // a name that still awaits its figures
	inHeader := true
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(bytes.TrimLeft(line, "\x16"), " \r\n") // ^V frames lines for test2json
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
			failed, pending = append(failed, string(m[1])), nil
			continue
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
	return out, failed
}

// isResult reports whether a line starts with a name, a count, a number and a unit.
func isResult(line []byte) bool {
	rest, named := bytes.CutPrefix(line, prefix)
	if next, _ := utf8.DecodeRune(rest); !named || unicode.IsLower(next) {
		return false
	}
	field := 0
	for word := range bytes.FieldsSeq(line) {
		switch field++; {
		case field == 2 && !digitsOr(word, ""), field == 3 && !digitsOr(word, ".,+-eENaInf"):
			return false
		case field == 4:
			// The testing package puts a tab after the name and after the count; a benchmark's own words do not.
			return !digitsOr(word, ".") && (bytes.Count(line, []byte("\t")) != 1 || bytes.Contains(line, []byte("/op")))
		}
	}
	return false
}

func digitsOr(word []byte, others string) bool {
	return !slices.ContainsFunc(word, func(c byte) bool { return (c < '0' || c > '9') && strings.IndexByte(others, c) < 0 })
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
	outputs := map[string][]byte{}
	for line := range bytes.Lines(text) {
		var event struct{ Action, Package, Output string }
		if json.Unmarshal(line, &event) != nil || event.Action == "" {
			plain = append(plain, line...)
			continue
		}
		if _, known := outputs[event.Package]; !known {
			order = append(order, event.Package)
		}
		outputs[event.Package] = append(outputs[event.Package], event.Output...)
	}
	for _, pkg := range order {
		plain = append(append(plain, '\n'), outputs[pkg]...)
	}
	return plain
}
