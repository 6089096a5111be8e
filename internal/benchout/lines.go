package benchout

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// maxLine is below the length at which x/perf's reader gives up on a file.
const maxLine = 60 << 10

var (
	prefix = []byte("Benchmark")
	// keptLines are the headers that matter. Any other "key: value" is a log line.
	keptLines = [][]byte{[]byte("pkg: "), []byte("goos: "), []byte("goarch: "), []byte("cpu: "), []byte("Unit ")}
	// endings show that a name will never get its figures.
	endings = [][]byte{[]byte("--- FAIL"), []byte("--- SKIP"), []byte("FAIL\t"), []byte("ok  \t")}
	// figures matches the second half of a result as the testing package pads it.
	figures = regexp.MustCompile(` *\d+\t *(?:[-+]?[\d.]+|NaN|[-+]Inf) \S+(?:\t *\S+ \S+)*$`)
	// gluedName matches a name that follows output which lacked a newline.
	gluedName = regexp.MustCompile(`Benchmark\S* *\t`)
)

// tidyLines keeps headers and results, one to a line. The testing package
// writes a name and its figures separately, so output can come between them.
func tidyLines(text []byte) []byte {
	out := make([]byte, 0, len(text))
	var pending []byte // a name that still awaits its figures
	for line := range bytes.Lines(text) {
		line = bytes.Trim(line, " \r\n\x16") // ^V frames lines for test2json
		switch {
		case len(line) < maxLine && isResult(line):
			out, pending = append(append(out, line...), '\n'), nil
			continue
		case len(line) < maxLine && pending == nil && startsWithAny(line, keptLines):
			out = append(append(out, line...), '\n')
			continue
		case startsWithAny(line, endings):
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
				out, pending = append(append(append(out, pending...), rest...), '\n'), nil
			}
		}
	}
	return out
}

// isResult reports whether a line starts with a name, a count and a number.
func isResult(line []byte) bool {
	if !bytes.HasPrefix(line, prefix) {
		return false
	}
	field := 0
	for word := range bytes.FieldsSeq(line) {
		switch field++; {
		case field == 2 && len(bytes.TrimLeft(word, "0123456789")) > 0:
			return false
		case field == 3 && len(bytes.TrimLeft(word, "0123456789.+-eENaInf")) > 0:
			return false
		case field == 4:
			return true
		}
	}
	return false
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
