package gotest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const (
	// briefRun shows what a benchmark costs, and catches most of those that run the change.
	briefRun = 3 * time.Millisecond
	// alikeCost is the factor within which a benchmark costs the same with and without the siblings that run the change.
	alikeCost = 1.3
	// dearRestart is the set-up past which finding out is not worth a new process for each sub-benchmark that crashes.
	dearRestart = time.Second
	// parallelShare is the work on other threads that makes a benchmark need all the cores, so as to meet its contended paths.
	parallelShare = 0.3
)

// Watch finds the benchmarks that do not run the change. Whatever goes wrong with one, it is not among them.
type Watch struct {
	Trapped   *build.Trapped
	Selection Selection
	Procs     int
	// Length is how long each must run, to show its rare paths. Patience bounds the wait for any one step.
	Length, Patience time.Duration

	mu sync.Mutex
	// alone has the brief runs of those that have not crashed, made without the siblings that have.
	alone map[string]harness.Run
}

// Unreached takes the full names of a package's benchmarks, in the order in which they run.
func (w *Watch) Unreached(ctx context.Context, names []string) (unreached []string, err error) {
	if len(w.Trapped.Traps) == 0 {
		return names, nil
	}
	cores := sandbox.Cores()
	var families [][]string
	for i, name := range names {
		if i == 0 || topLevelOf(name) != topLevelOf(names[i-1]) {
			families = append(families, nil)
		}
		families[len(families)-1] = append(families[len(families)-1], name)
	}
	w.alone = map[string]harness.Run{}
	onEachCore := func(do func(core sandbox.Core) error) error {
		var group errgroup.Group
		for _, core := range cores {
			group.Go(func() error { return do(core) })
		}
		return group.Wait()
	}

	var screened, watched sync.Map
	claim := func(taken *sync.Map, name string) bool {
		_, was := taken.LoadOrStore(name, true)
		return !was
	}
	err = onEachCore(func(core sandbox.Core) (err error) {
		for _, family := range families {
			if err == nil && claim(&screened, family[0]) {
				err = w.screen(ctx, family, core)
			}
		}
		return err
	})
	follow := func(core sandbox.Core, parallel bool) (err error) {
		for _, family := range families {
			if err == nil {
				err = w.follow(ctx, family, core, func(name string, alone harness.Run) bool {
					return alone.Background > parallelShare == parallel && claim(&watched, name)
				}, func(name string) { watched.Store(name, verdict.Identical) })
			}
		}
		return err
	}
	if err == nil {
		err = onEachCore(func(core sandbox.Core) error { return follow(core, false) })
	}
	if err == nil && len(cores) > 0 {
		err = follow(cores[0], true)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		outcome, _ := watched.Load(name)
		return outcome != verdict.Identical
	}), err
}

func topLevelOf(name string) string {
	topLevel, _, _ := strings.Cut(name, "/")
	return topLevel
}

func (w *Watch) open() *process {
	return &process{layout: layout{&Program{Selection: w.Selection}, w.Trapped.Binary}, procs: w.Procs}
}

func (w *Watch) target(name string, core sandbox.Core, family []string) harness.Target {
	return harness.Target{Name: name, Core: core, Patience: w.Patience, Before: func(name string) (int, bool) { return 0, slices.Contains(family, name) }}
}

// screen runs each of a top-level benchmark's cases briefly. Each that runs the change ends the process.
func (w *Watch) screen(ctx context.Context, family []string, core sandbox.Core) error {
	p := w.open()
	defer p.Close()
	for _, name := range family {
		started, restarts := time.Now(), p.life == nil && name != family[0]
		if err := p.Seek(ctx, w.target(name, core, family)); err != nil || restarts && time.Since(started) > dearRestart {
			return ours(err) // start-up, or a parent, runs the change
		}
		run, err := p.runFor(ctx, harness.Run{}, briefRun)
		if err == nil {
			run, err = p.cheapest(ctx, run, func(harness.Run) bool { return len(family) == 1 })
		}
		if err == nil {
			w.mu.Lock()
			w.alone[name] = run
			w.mu.Unlock()
		} else if err = ours(err); err != nil {
			return err
		}
	}
	return nil
}

// follow gives the cases that it takes a long run, after all their earlier siblings, as go test would.
func (w *Watch) follow(ctx context.Context, family []string, core sandbox.Core, takes func(string, harness.Run) bool, excuse func(string)) error {
	p := w.open()
	defer p.Close()
	next, afterChange := 0, false
	for i, name := range family {
		alone, survived := w.alone[name]
		if !survived || !takes(name, alone) {
			continue
		}
		if p.life == nil {
			next = 0
		}
		var err error
		for ; err == nil && next < i; next++ {
			afterChange = afterChange || w.alone[family[next]].Iterations == 0
			err = w.runSibling(ctx, p, w.target(family[next], core, family))
		}
		if next++; err == nil {
			err = p.Seek(ctx, w.target(name, core, family))
		}
		// A sibling that runs the change may leave it something else to work on.
		alike := func(run harness.Run) bool {
			ratio := float64(run.Busy) / float64(alone.Busy)
			return !afterChange || ratio < alikeCost && ratio > 1/alikeCost
		}
		run := alone
		if err == nil && afterChange {
			run.Busy = 0
			run, err = p.cheapest(ctx, run, alike)
		}
		if err == nil && alike(run) && !p.program.lostAny() {
			if err = p.Seek(ctx, w.target(name, sandbox.Core{}, family)); err == nil {
				_, err = p.runFor(ctx, run, w.Length)
			}
			if err == nil {
				excuse(name)
			}
		}
		if err = ours(err); err != nil {
			return err
		}
	}
	return nil
}

// runSibling takes the traps out for the length of a brief run. Its parents' set-up is still watched.
func (w *Watch) runSibling(ctx context.Context, p *process, sibling harness.Target) error {
	if err := p.Seek(ctx, sibling); err != nil {
		return err
	}
	setTraps := func(content map[uint64][]byte) error {
		err := p.System().Overwrite(content)
		if err != nil { // the kernel may forbid it
			p.abandon()
			return &harness.Failure{Reason: err.Error()}
		}
		return nil
	}
	if err := setTraps(w.Trapped.Code); err != nil {
		return err
	}
	if _, err := p.runFor(ctx, harness.Run{}, briefRun); err != nil {
		return err
	}
	return setTraps(w.Trapped.Traps)
}

// ours passes on an error unless it is the benchmark's.
func ours(err error) error {
	if _, isFailure := errors.AsType[*harness.Failure](err); isFailure {
		return nil
	}
	return err
}

func (p *process) runOnce(ctx context.Context, effort harness.Effort) (harness.Run, error) {
	if err := p.Ready(ctx, effort); err != nil {
		return harness.Run{}, err
	}
	p.Go(sandbox.Core{})
	return p.Wait(ctx)
}

// runFor raises the count, from that of an earlier run if there was one, until a run is about this long.
func (p *process) runFor(ctx context.Context, run harness.Run, length time.Duration) (_ harness.Run, err error) {
	const mostIterations, mostGrowth = 1_000_000_000, 1000
	for took, first := run.Busy, true; err == nil && (first || took < length*3/4 && run.Iterations < mostIterations); first = false {
		growth := min(float64(length)/float64(max(took, 1)), mostGrowth)
		n := min(max(int(growth*float64(run.Iterations)), run.Iterations+1), mostIterations)
		if first && took >= length {
			n = run.Iterations
		}
		run, err = p.runOnce(ctx, harness.Effort{Iterations: n, Expected: time.Duration(growth * float64(took)), OneThread: length == briefRun})
		took = max(run.Timed, run.Span.To.Sub(run.Span.From)/4) // the timer may be stopped for most of the time
	}
	return run, err
}

// cheapest repeats a run, a few times or until it is good enough, and returns the one that took the least. A Busy of 0 is no run yet.
func (p *process) cheapest(ctx context.Context, best harness.Run, enough func(harness.Run) bool) (harness.Run, error) {
	const tries = 3
	for spent, try := time.Duration(0), 0; best.Busy == 0 || try < tries && !enough(best) && spent < dearRestart/10; try++ {
		started := time.Now()
		run, err := p.runOnce(ctx, harness.Effort{Iterations: best.Iterations, Expected: best.Timed, OneThread: true})
		if err != nil {
			return run, err
		}
		if run.Busy = max(run.Busy, 1); best.Busy == 0 || run.Busy < best.Busy {
			best = run
		}
		spent += time.Since(started)
	}
	return best, nil
}
