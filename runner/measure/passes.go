package measure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/pair"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// pass takes a group's trials, in order, through one process of each side.
type pass struct {
	*group
	layouts [2]harness.Layout
	core    sandbox.Core
	stage   schedule.Stage
	// takes picks the trials to run, of those at the stage.
	takes func(schedule.Plan) bool
	do    func(*schedule.Trial, schedule.RunFunc) error
}

func sharesCore(p schedule.Plan) bool    { return p.Method == report.SharedCore }
func needsAllCores(p schedule.Plan) bool { return p.Method != report.SharedCore }

func (s *session) run(ctx context.Context, p pass) error {
	sides := pair.Open(p.layouts, p.procs, p.core)
	defer sides.Close()
	// A process cannot go back, so it passes over no benchmark if any later one needs them all.
	inOrder := slices.ContainsFunc(p.at(p.stage), func(t *schedule.Trial) bool { _, plan := t.State(); return plan.InOrder && p.takes(plan) })
	for _, t := range p.trials {
		if stage, plan := t.State(); stage != p.stage || s.outOfTime() || !p.takes(plan) || plan.InOrder && !inOrder {
			continue
		}
		err := p.do(t, func(r schedule.Request) (schedule.Sample, error) {
			// Turns double the time, and a busy machine may do so several times more.
			patience := 2*s.Settings.BenchmarkTimeout() + 10*(t.FirstRun[0]+t.FirstRun[1])
			return sides.Run(ctx, harness.Target{Name: t.Name, Before: p.before(t, inOrder), Patience: patience}, r)
		})
		if err != nil {
			return err
		}
		s.report(p.stage)
	}
	return nil
}

// before says how much to run of the trials that come before one: its siblings, or with inOrder all of them.
func (g *group) before(t *schedule.Trial, inOrder bool) func(string) (int, bool) {
	topLevel, _, _ := strings.Cut(t.Name, "/")
	return func(name string) (iterations int, listed bool) {
		earlier, listed := g.byName[name]
		if !listed || !inOrder && !strings.HasPrefix(name, topLevel+"/") {
			return 0, listed
		}
		return earlier.AsPredecessor(inOrder)
	}
}

// layOut gives each side a seed of its own. With one for both, their nearly equal
// addresses meet in the core's predictors, which shifts some benchmarks always the same way.
func (g *group) layOut(ctx context.Context, core sandbox.Core, seed func() uint32) (layouts [2]harness.Layout, err error) {
	for side, program := range g.Programs {
		if layouts[side], err = program.Layout(ctx, seed(), core); err != nil {
			break
		}
	}
	return layouts, err
}

func freshSeed() uint32 { return 1 + rand.Uint32N(math.MaxUint32) }

// prepare needs no links, since it compares nothing.
func (s *session) prepare(ctx context.Context) error {
	for _, g := range s.groups {
		layouts, err := g.layOut(ctx, sandbox.Core{}, func() uint32 { return 0 })
		if err == nil {
			err = s.run(ctx, pass{g, layouts, s.cores[0], schedule.Preparing, func(schedule.Plan) bool { return true }, (*schedule.Trial).Prepare})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sample has each core make a layout and run on it the trials that need one core. The rest then run on each in turn.
func (s *session) sample(ctx context.Context) error {
	passes := make([]pass, len(s.cores))
	defer func() {
		for _, p := range passes {
			for _, layout := range p.layouts {
				if layout != nil {
					layout.Remove()
				}
			}
		}
	}()
	open := slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return len(g.at(schedule.Sampling)) == 0 })
	for i := range passes {
		g := slices.MinFunc(open, func(a, b *group) int { return a.made - b.made })
		passes[i] = pass{group: g, core: s.cores[i], stage: schedule.Sampling, takes: sharesCore}
		g.made++
	}
	first := s.layouts + 1
	s.layouts += len(passes)
	blamed := slices.ContainsFunc(slices.Collect(s.trials()), (*schedule.Trial).Blames)

	group, groupCtx := errgroup.WithContext(ctx)
	onCore := func(ctx context.Context, i int) (err error) {
		p, started := &passes[i], time.Now()
		if p.layouts, err = p.layOut(ctx, p.core, freshSeed); err != nil {
			return err
		}
		layout := schedule.Layout{Number: first + i, Rows: s.noisyRows}
		layout.Placement, layout.Functions = p.functions.placementOf(p.layouts)
		layout.Cost = time.Since(started) / time.Duration(max(len(p.at(schedule.Sampling)), 1))
		p.do = func(t *schedule.Trial, run schedule.RunFunc) error {
			err := t.Sample(run, layout)
			if s.Settings.Budget == 0 { // one that was asked for is spent whole
				t.StopIfNotWorthMore(blamed)
			}
			return err
		}
		return s.run(ctx, *p)
	}
	for i := range passes {
		group.Go(func() error { return onCore(groupCtx, i) })
	}
	err := group.Wait()
	for _, p := range passes {
		if p.takes = needsAllCores; err == nil {
			err = s.run(ctx, p)
		}
	}
	return err
}
