package gotest

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/perf/benchunit"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const (
	marker = "\x16patchbench "
	// longestMessage is above what the hooks can send.
	longestMessage = 1 << 20
)

// message is a line from the hooks.
type message struct{ verb, rest string }

// output parts a process's messages from what its benchmarks print.
type output struct {
	messages chan message
	line     []byte

	mu      sync.Mutex
	printed sandbox.Capture
}

func newOutput() *output {
	const unanswered = 4 // the hooks send no more than two
	return &output{messages: make(chan message, unanswered)}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for piece := range bytes.Lines(p) {
		if o.line = append(o.line, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			if excess := len(o.line) - longestMessage; excess > longestMessage {
				_, _ = o.printed.Write(o.line[:excess]) // a capture takes anything
				o.line = append(o.line[:0], o.line[excess:]...)
			}
			continue
		}
		text, said, isMessage := bytes.Cut(o.line, []byte(marker))
		_, _ = o.printed.Write(text)
		if isMessage {
			verb, rest, _ := strings.Cut(strings.TrimSpace(string(said)), " ")
			select {
			case o.messages <- message{verb, rest}:
			default: // it speaks out of turn, and the next exchange fails
			}
		}
		o.line = o.line[:0]
	}
	return len(p), nil
}

// take returns the whole lines printed since the last call.
func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := o.printed.String()
	o.printed = sandbox.Capture{}
	return text
}

// outcome is how a benchmark's function returned.
type outcome string

const (
	ran     outcome = "ran"
	failed  outcome = "failed"
	skipped outcome = "skipped"
	parent  outcome = "parent"
)

// readDone reads the rest of a done message.
func readDone(text string) (end outcome, run harness.Run, err error) {
	in := strings.NewReader(text)
	var bytesPerOp, allocated, allocations, first, last, process, thread, collecting int64
	var intervals, metrics int
	_, err = fmt.Fscan(in, &end, &run.Iterations, &run.Timed, &bytesPerOp, &allocated, &allocations,
		&run.SetupEnd, &first, &last, &run.Busy, &process, &thread, &collecting, &intervals, &metrics)
	run.Span = harness.Interval{From: time.Unix(0, first), To: time.Unix(0, last)}
	run.Background = math.Abs(float64(process-thread)) / float64(max(process, 1))
	run.Collecting = float64(collecting) / float64(max(last-first, 1))
	for ; err == nil && intervals > 0; intervals-- {
		_, err = fmt.Fscan(in, &first, &last)
		run.Intervals = append(run.Intervals, harness.Interval{From: time.Unix(0, first), To: time.Unix(0, last)})
	}

	// These follow testing.BenchmarkResult, in which a reported metric replaces the built-in one.
	n := int64(max(run.Iterations, 1))
	values := map[string]float64{"ns/op": float64(run.Timed) / float64(n), "B/op": float64(allocated / n), "allocs/op": float64(allocations / n)}
	if bytesPerOp > 0 {
		values["MB/s"] = float64(bytesPerOp) * float64(n) / 1e6 / run.Timed.Seconds()
	}
	for ; err == nil && metrics > 0; metrics-- {
		var unit string
		var value float64
		_, err = fmt.Fscanf(in, " %q %g", &unit, &value)
		values[unit] = value
	}
	place := map[string]int{"ns/op": -2, "MB/s": -1, "B/op": 1, "allocs/op": 2}
	units := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(units, func(a, b string) int { return place[a] - place[b] })
	for _, unit := range units {
		switch value, tidy := benchunit.Tidy(values[unit], unit); {
		case math.IsNaN(value) || math.IsInf(value, 0):
			run.LeftOut = append(run.LeftOut, fmt.Sprintf("%v %s", value, tidy))
		case value != 0 || place[unit] >= 0: // go test prints no time or throughput of zero
			run.Values = append(run.Values, benchout.Value{Unit: tidy, Value: value})
		}
	}
	return end, run, err
}
