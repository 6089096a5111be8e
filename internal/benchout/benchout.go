// Package benchout reads what go test -bench prints.
//
// x/perf's reader does the parsing. It expects a tidy file, so [Parse] first
// undoes what stands in its way: another encoding, go test -json, logs, and
// result lines that the benchmark's own output has split.
package benchout

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/patchbench/patchbench/internal/verdict"
)

// Output is the usable content of a result file or of one process's output.
type Output struct {
	Results []Result
	// OS, Arch and CPU are the last that the output states.
	OS, Arch, CPU string
	// LeftOut names the samples that cannot be used, and why.
	LeftOut []string
	// Failed names the benchmarks that go test reports as failed, with or without a CPU suffix.
	Failed []string
	units  benchfmt.UnitMetadataMap
}

// Result is one result line.
type Result struct {
	Package string
	// Name has no "Benchmark" prefix, but keeps any CPU suffix.
	Name       string
	Iterations int
	// Values are finite, and in tidy units such as sec/op and B/s.
	Values []Value
}

// Value is one measurement.
type Value struct {
	Unit  string
	Value float64
}

// Better returns a unit's direction. Output can declare that of a custom unit only.
func (o *Output) Better(unit string) verdict.Direction {
	if builtIn := benchfmt.UnitMetadataMap(nil).GetBetter(unit); builtIn != 0 {
		return verdict.Direction(builtIn)
	}
	return verdict.Direction(o.units.GetBetter(unit))
}

// ParseFile reads a saved file, plain or from go test -json.
func ParseFile(data []byte) (*Output, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	return Parse(unwrapEvents(text))
}

// Parse reads plain output.
func Parse(text []byte) (*Output, error) {
	out := &Output{}
	text, out.Failed = tidyLines(text)
	out.Results = make([]Result, 0, bytes.Count(text, []byte("\n")))
	reader := benchfmt.NewReader(bytes.NewReader(text), "output")
	var lines [][]byte // split only if one is malformed
	interned := map[string]string{}
	intern := func(b []byte) string {
		s, known := interned[string(b)]
		if !known {
			s = string(b)
			interned[s] = s
		}
		return s
	}
	var result Result
	for reader.Scan() {
		if malformed, ok := reader.Result().(*benchfmt.SyntaxError); ok {
			if lines == nil {
				lines = bytes.Split(text, []byte("\n"))
			}
			if name, ok := bytes.CutPrefix(bytes.Fields(lines[malformed.Line-1])[0], prefix); ok {
				out.LeftOut = append(out.LeftOut, fmt.Sprintf("%s (%s)", name, malformed.Msg))
			}
		}
		line, isResult := reader.Result().(*benchfmt.Result)
		if !isResult {
			continue
		}
		for _, setting := range line.Config {
			switch value := intern(setting.Value); setting.Key {
			case "pkg":
				result.Package = value
			case "goos":
				out.OS = value
			case "goarch":
				out.Arch = value
			case "cpu":
				out.CPU = strings.TrimSpace(value)
			}
		}
		result.Name, result.Iterations = intern(line.Name), line.Iters
		out.add(result, line.Values)
	}
	slices.Sort(out.LeftOut)
	out.LeftOut, out.units = slices.Compact(out.LeftOut), reader.Units()
	return out, reader.Err()
}

func (o *Output) add(result Result, values []benchfmt.Value) {
	if result.Iterations <= 0 {
		o.LeftOut = append(o.LeftOut, fmt.Sprintf("%s (%d iterations)", result.Name, result.Iterations))
		return
	}
	result.Values = make([]Value, 0, len(values))
	for _, v := range values {
		unit := v.Unit
		if v.OrigUnit == "" {
			_, unit = benchunit.Tidy(1, unit) // the reader leaves the unit of a zero as it was
		}
		if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) {
			o.LeftOut = append(o.LeftOut, fmt.Sprintf("%s (%v %s)", result.Name, v.Value, unit))
		} else {
			result.Values = append(result.Values, Value{unit, v.Value})
		}
	}
	o.Results = append(o.Results, result)
}

// SplitProcs takes a CPU suffix off a name, as benchstat does. go test omits the suffix for 1.
func SplitProcs(name string) (string, int) {
	if dash := strings.LastIndexByte(name, '-'); dash >= 0 {
		if procs, err := strconv.ParseUint(name[dash+1:], 10, 16); err == nil && procs > 1 && name[dash+1] != '0' {
			return name[:dash], int(procs)
		}
	}
	return name, 1
}
