package benchout

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// A frame is what a log puts before each line of one program's output: a time,
// a service's name, a quotation mark, an indent. It matches whatever its numbers are.
type frame struct {
	mark   []byte // as first seen, without the blanks after it
	blanks int
	source int // frames that differ only in their blanks share one
}

// maxFrames bounds the work on each line.
const maxFrames = 64

var (
	// opening and event show where a line of go test starts, whatever precedes them.
	opening = regexp.MustCompile(`\b(?:goos|goarch): \w+\s*$`)
	event   = regexp.MustCompile(`\{"(?:Time":"[^"]*","|ImportPath":"[^"]*",")?Action":"`)
	// landmark could also be quoted by a benchmark, so it counts only outside every known frame.
	landmark = regexp.MustCompile(`\bpkg: \S+\s*$|\bBenchmark\S*\s+\d+\s+[\d.]+ \S+/`)
)

// unframe returns the output of each program in a log, without frames or colours.
// Every tool has its own frame, so they are learnt from the lines that go test is known to print.
func unframe(text []byte) [][]byte {
	var frames []frame
	sources := [][]byte{make([]byte, 0, len(text))} // the first has no mark
	for line := range bytes.Lines(text) {
		text, line = text[len(line):], uncoloured(line)
		// A benchmark may print before goos, but not before goarch.
		unframedHeader := bytes.HasPrefix(text, []byte("goarch: "))
		source, start, framed := 0, 0, false
		for _, f := range frames {
			if end, ok := f.match(line); ok && end >= start {
				source, start, framed = f.source, end, true
			}
		}
		if found := startOf(line, start, framed); found >= 0 && !unframedHeader && len(frames) < maxFrames {
			mark := bytes.TrimRight(line[:found], " \t")
			if len(mark) > len(bytes.TrimRight(line[:start], " \t")) {
				source, sources = len(sources), append(sources, nil)
			}
			frames, start = append(frames, frame{mark, found - len(mark), source}), found
		}
		sources[source] = append(sources[source], line[start:]...)
	}
	return sources
}

// startOf returns where go test's part of a line starts, or -1 if the line shows no new frame.
func startOf(line []byte, start int, framed bool) int {
	var at []int
	switch rest := line[start:]; {
	case framed && (bytes.HasPrefix(rest, prefix) || bytes.HasPrefix(rest, []byte(`{"`))):
	case bytes.Contains(rest, []byte(`"Action":"`)):
		at = event.FindIndex(rest)
	case bytes.Contains(rest, []byte("goos: ")) || bytes.Contains(rest, []byte("goarch: ")):
		at = opening.FindIndex(rest)
	case !framed && (bytes.Contains(rest, prefix) || bytes.Contains(rest, []byte("pkg: "))):
		at = landmark.FindIndex(rest)
	}
	// What precedes a carriage return is progress that the line overwrote.
	if at == nil || framed && at[0] == 0 || slices.Contains(line[start:start+at[0]], '\r') {
		return -1
	}
	return start + at[0]
}

// match returns where the frame ends in a line.
func (f frame) match(line []byte) (end int, ok bool) {
	for i := 0; i < len(f.mark); {
		switch c := f.mark[i]; {
		case isFigure(c):
			if end == len(line) || !isFigure(line[end]) {
				return 0, false
			}
			i, end = skip(f.mark, i, isFigure), skip(line, end, isFigure)
		case isBlank(c):
			i, end = skip(f.mark, i, isBlank), skip(line, end, isBlank)
		default:
			end = skip(line, end, isBlank) // numbers are padded as they need
			if end == len(line) || line[end] != c {
				return 0, false
			}
			if i, end = i+1, end+1; i < len(f.mark) {
				end = skip(line, end, isBlank)
			}
		}
	}
	// Any further indent is the line's own.
	return min(skip(line, end, isBlank), end+f.blanks), true
}

func skip(text []byte, at int, is func(byte) bool) int {
	for at < len(text) && is(text[at]) {
		at++
	}
	return at
}

func isFigure(c byte) bool { return '0' <= c && c <= '9' || c == '.' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }

// uncoloured takes one line, so that a broken escape code cannot swallow the rest of a file.
func uncoloured(line []byte) []byte {
	if bytes.IndexByte(line, ansi.ESC) < 0 { // copying every line slows a diff by a fifth or more
		return line
	}
	return []byte(ansi.Strip(string(line)))
}
