package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench"
	"github.com/patchbench/patchbench/internal/testbed"
)

// Small loops hide some of the ways in which the sides can disturb each other. This
// stage times code with a large footprint, and must do so whatever proofs there are:
// skipping such rows would hide a bias, not remove it.

// libraryWork has a body for each benchmark of the standard library. Words is a list of 300.
var libraryWork = [][2]string{
	{"Sort", `s := make([]string, len(words))
		for b.Loop() { copy(s, words); sort.Strings(s) }`},
	{"Marshal", `type item struct { Name string; Size int; Tags []string }
		var items []item
		for i, w := range words[:40] { items = append(items, item{w, i, words[i:i+3]}) }
		for b.Loop() { _, _ = json.Marshal(items) }`},
	{"Unmarshal", `data, _ := json.Marshal(map[string]any{"words": words[:50], "sizes": []float64{1.5, 2e9, 3}})
		for b.Loop() { var v any; _ = json.Unmarshal(data, &v) }`},
	{"Regexp", `re, text := regexp.MustCompile("[a-f]+[0-9]{2}(x|y|z)+[a-z]*@"), strings.Join(words[:60], " ")
		for b.Loop() { re.MatchString(text) }`},
	{"Sprintf", `for i := 0; b.Loop(); i++ { _ = fmt.Sprintf("%s %6d %.3f %v %q", words[i%300], i%1000, 1.0/3, true, words[7]) }`},
	{"Template", `t := template.Must(template.New("").Parse("{{range $i, $w := .}}{{if lt $i 9}}{{len $w}}{{else}}{{$w}}{{end}}{{end}}"))
		for b.Loop() { _ = t.Execute(io.Discard, words[:20]) }`},
	{"Time", `at := time.Date(2020, 3, 4, 5, 6, 7, 8, time.UTC)
		for buffer := make([]byte, 0, 64); b.Loop(); { _, _ = time.Parse(time.RFC1123, string(at.AppendFormat(buffer, time.RFC1123))) }`},
	{"Deflate", `data := []byte(strings.Join(words, " "))
		w, _ := flate.NewWriter(io.Discard, 6)
		for b.Loop() { w.Reset(io.Discard); _, _ = w.Write(data); _ = w.Close() }`},
}

const libraryHeader = `package schedcore_test

import (
	"compress/flate"; "encoding/json"; "fmt"; "io"; "regexp"; "sort"; "strconv"; "strings"; "testing"; "text/template"; "time"

	"github.com/patchbench/patchbench/schedcore"
)

var words = func() (list []string) {
	for i := range uint64(300) { list = append(list, strconv.FormatUint((i+1)*0x9e3779b97f4a7c15>>20, 36)) }
	return list
}()

func TestUnused(t *testing.T) { t.Log(schedcore.Unused(1)) }
`

var schedulerWork = []string{"Allocate/nodes=100", "Assign/apps=100", "Update/apps=100", "Pull/apps=1000"}

// realCode patches a function that no benchmark runs. It also changes a file that
// could be any benchmark's data, so that no proof holds and every row is timed.
func realCode(r *rand.Rand) subject {
	unused := func() string {
		return "package schedcore\n\n//go:noinline\nfunc Unused(x int) int { " + strings.Repeat("x = x*31 ^ x>>7; ", 1+r.IntN(40)) + "return x }\n"
	}
	s := subject{
		base:      testbed.Files{"schedcore/unused.go": unused(), "schedcore/library_test.go": libraryHeader},
		candidate: testbed.Files{"schedcore/unused.go": unused() + "\n// Patched.\n", "data.bin": "new"},
	}
	names, _ := fs.Glob(patchbench.Schedcore, "schedcore/*.go") // the pattern is well formed
	for _, name := range append(names, "go.mod", "go.sum") {
		content, _ := patchbench.Schedcore.ReadFile(name) // it is embedded
		s.base[name] = string(content)
	}
	var library []string
	for _, work := range libraryWork {
		s.base["schedcore/library_test.go"] += fmt.Sprintf("\nfunc BenchmarkLibrary%s(b *testing.B) {\n%s\n}\n", work[0], work[1])
		library = append(library, "Library"+work[0])
	}
	// Half of each, so that the many reports which show a rate take a bearable time.
	var patterns []string
	for _, names := range [][]string{library, schedulerWork} {
		for _, i := range r.Perm(len(names))[:len(names)/2] {
			patterns, s.truths = append(patterns, "^Benchmark"+names[i]+"$"), append(s.truths, same(names[i], 0))
		}
	}
	s.base[".patchbench.yaml"] = fmt.Sprintf("bench: %q\nchecks: {unit: off, vet: off, gofmt: off, coverage: off}\n", strings.Join(patterns, "|"))
	return s
}

// unbiased fails unless the reports on harmless patches keep to the error bound, and their rows' mean change is zero.
func unbiased(s *score) (err error) {
	reports := s.cleanReports.of
	if flagged := reports - s.cleanReports.hits; flagged > max(reports/20, 1) {
		err = fmt.Errorf("%d of %d reports are flagged", flagged, reports)
	}
	if s.covered.of != s.unsure.of {
		err = errors.Join(err, fmt.Errorf("only %d of %d rows were timed", s.covered.of, s.unsure.of))
	}
	// A row by itself could hide in the mean of all.
	const standardErrors = 4
	for _, name := range slices.Sorted(maps.Keys(s.changes)) {
		changes := s.changes[name]
		mean, stderr := stats.Mean(changes), stats.StdDev(changes)/math.Sqrt(float64(len(changes)))
		fmt.Printf("    %-20s mean change %+.2f%% ± %.2f, of %d\n", name, 100*mean, 100*stderr, len(changes))
		if len(changes) >= 10 && math.Abs(mean) > standardErrors*stderr {
			err = errors.Join(err, fmt.Errorf("the mean change of %s is not zero", name))
		}
	}
	return err
}
