package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// run is what one process showed.
type run struct {
	iterations int
	output     *benchout.Output
	// values are as the benchmark printed them.
	values []benchout.Value
	// timed is the length of the timed part by the benchmark's own report.
	timed time.Duration
	// wall and cpu cover the whole process.
	wall, cpu time.Duration
	// activity covers the timed part, if the process was watched.
	activity
	shared bool
	collector
	peak int64
	// chatter is the start of what a watched benchmark printed besides its result.
	chatter string
}

// pair is one run of each side, with the same number of iterations unless the plan ramps up.
type pair [2]run

// cost is the seconds per operation, less the time for which a shared core was taken away.
func (r run) cost() float64 {
	if r.shared {
		return r.busy.Seconds() / float64(r.iterations)
	}
	return r.timed.Seconds() / float64(r.iterations)
}

// unhinderedCost is the cost of a watched run, less any time that it plainly spent queueing for a core.
func (r run) unhinderedCost() float64 {
	r.shared = r.busy > 0 && r.busy < r.timed*4/5
	return r.cost()
}

// ratio is the candidate's cost over the base's.
func (p pair) ratio() float64 { return p[candidate].cost() / p[base].cost() }

// failure is a run that gave no usable result.
type failure struct {
	side        report.Side
	reason, log string
	// hung is set if it passed a limit, and absent if it ended well without running the benchmark.
	hung, absent bool
}

func (f *failure) Error() string { return f.reason }

// request says how to run one benchmark.
type request struct {
	name       string
	iterations int
	// span, if set, replaces the count: the testing package works its way up to a run of this length.
	span    time.Duration
	procs   int
	core    sandbox.Core
	timeout time.Duration
	// gcTrace, if set, gets the runtime's log of collections.
	gcTrace *os.File
}

// running is a process that has not been read yet.
type running struct {
	request
	*sandbox.Process
	timeline
	side   report.Side
	output watchedOutput
	// printed is when the result arrived, which is when the timed part ended.
	printed atomic.Pointer[time.Time]
}

func start(ctx context.Context, binary build.Binary, side report.Side, r request) (p *running, err error) {
	p = &running{request: r, side: side}
	p.output = watchedOutput{marker: []byte(" allocs/op\n"), seen: func() { p.printed.Store(new(time.Now())) }}
	benchtime := strconv.Itoa(r.iterations) + "x"
	if r.span > 0 {
		benchtime = r.span.String()
	}
	command := binary.Command("-test.run=^$", "-test.benchmem", "-test.bench="+Exactly(r.name), "-test.benchtime="+benchtime)
	command.Stdout, command.Core, command.Timeout = &p.output, r.core, r.timeout
	command.Env = []string{"GOMAXPROCS=" + strconv.Itoa(r.procs)}
	if r.gcTrace != nil {
		command.Stderr, command.Env = r.gcTrace, append(command.Env, withGCTrace(binary.Box))
	}
	p.Process, err = binary.Box.Start(ctx, command)
	return p, err
}

// timing reports whether the result is still to come.
func (p *running) timing() bool { return p.printed.Load() == nil && !p.Ended() }

// finish waits for the process and reads its result. A bad one is a *failure.
func (p *running) finish() (run, error) {
	err := p.Wait()
	r := run{iterations: p.iterations, wall: time.Since(p.Started), peak: p.peak}
	log := p.output.String()
	fail := func(reason string) (run, error) {
		return r, &failure{p.side, reason, log, sandbox.IsLimit(err), err == nil && p.printed.Load() == nil}
	}
	if sandbox.IsFailure(err) {
		return fail(causeOf(log, err))
	}
	if err != nil {
		return r, err
	}
	if r.output, err = benchout.Parse([]byte(log)); err != nil {
		return fail(err.Error())
	}
	// The output comes from the code under test, so it has to square with what we asked for.
	results := resultsOf(r.output, p.name, p.procs)
	if p.span > 0 && len(results) == 1 {
		r.iterations = results[0].Iterations
	}
	if len(results) != 1 || results[0].Iterations != r.iterations || p.printed.Load() == nil {
		return fail(fmt.Sprintf("expected one result of %d iterations, and it printed %s", p.iterations, report.Count(len(results), "result")))
	}
	r.values, r.cpu = results[0].Values, p.TotalCPU()
	seconds, _ := valueOf(r.values, verdict.UnitTime)
	r.timed = duration(seconds * float64(r.iterations))
	r.activity = p.before(*p.printed.Load(), r.timed)
	return r, nil
}

// resultsOf returns the result lines of one benchmark.
func resultsOf(output *benchout.Output, name string, procs int) []benchout.Result {
	name = ShortName(name)
	return slices.DeleteFunc(slices.Clone(output.Results), func(r benchout.Result) bool {
		if r.Name == name || r.Name == name+"-"+strconv.Itoa(procs) {
			return false
		}
		unsuffixed, _ := benchout.SplitProcs(r.Name) // TestMain may have set GOMAXPROCS
		return unsuffixed != name
	})
}

// routineLine is what the testing package prints for every benchmark.
var routineLine = regexp.MustCompile(`(?m)^((goos|goarch|pkg|cpu): .*|PASS|Benchmark.* allocs/op)\n`)

func chatterIn(log string) string {
	const most = 2000
	if log = routineLine.ReplaceAllString(log, ""); len(log) > most {
		return log[:most] + "...\n"
	}
	return log
}

func valueOf(values []benchout.Value, unit string) (float64, bool) {
	for _, v := range values {
		if v.Unit == unit {
			return v.Value, true
		}
	}
	return 0, false
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func asFailure(err error) *failure {
	var f *failure
	errors.As(err, &f)
	return f
}

// watchedOutput calls seen as soon as a marker is written.
type watchedOutput struct {
	sandbox.Capture
	marker []byte
	seen   func()
	// tail is the end of the last write, in which a marker may have begun.
	tail []byte
}

func (w *watchedOutput) Write(p []byte) (int, error) {
	w.tail = append(w.tail, p...)
	if bytes.Contains(w.tail, w.marker) {
		w.seen()
	}
	w.tail = append(w.tail[:0], w.tail[max(0, len(w.tail)-len(w.marker)+1):]...)
	return w.Capture.Write(p)
}
