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
	*layout
	core   sandbox.Core
	stage  schedule.Stage
	chosen []*schedule.Trial
	// takes picks the trials to run, of those chosen that are still at the stage.
	takes func(schedule.Plan) bool
	do    func(*schedule.Trial, schedule.RunFunc) error
}

// layout is both sides' programs, once they are linked.
type layout struct {
	schedule.Layout
	sides [2]harness.Layout
}

func sharesCore(p schedule.Plan) bool    { return p.Method == report.SharedCore }
func needsAllCores(p schedule.Plan) bool { return p.Method != report.SharedCore }

func (s *session) run(ctx context.Context, p pass) error {
	sides := pair.Open(p.sides, p.procs, p.core)
	defer sides.Close()
	// A process cannot go back, so it passes over no benchmark if any later one needs them all.
	inOrder := slices.ContainsFunc(p.chosen, func(t *schedule.Trial) bool {
		stage, plan := t.State()
		return stage == p.stage && plan.InOrder && p.takes(plan)
	})
	for _, t := range p.chosen {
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
		sides, err := g.layOut(ctx, sandbox.Core{}, func() uint32 { return 0 })
		if err == nil {
			err = s.run(ctx, pass{g, &layout{sides: sides}, s.cores[0], schedule.Preparing, g.trials, func(schedule.Plan) bool { return true }, (*schedule.Trial).Prepare})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextPass chooses the trials that are furthest behind. Until the vote is settled, the suspects go first.
func (s *session) nextPass(blamed bool) (p pass) {
	open := map[*group][]*schedule.Trial{}
	for _, g := range s.groups {
		if open[g] = g.at(schedule.Sampling); !blamed && slices.ContainsFunc(open[g], (*schedule.Trial).Suspect) {
			open = map[*group][]*schedule.Trial{g: slices.DeleteFunc(open[g], func(t *schedule.Trial) bool { return !t.Suspect() })}
			break
		}
	}
	number := math.MaxInt
	for _, g := range s.groups {
		for _, t := range open[g] {
			// A group gets two passes together, since those of different groups would not end together.
			if g.next[t]/2 < number/2 || g == p.group && g.next[t] < number {
				p.group, number = g, g.next[t]
			}
		}
	}
	g := p.group
	if g.layouts[number] == nil {
		g.layouts[number] = &layout{Layout: schedule.Layout{Number: number + 1}}
	}
	p.layout, p.stage = g.layouts[number], schedule.Sampling
	for _, t := range open[g] {
		if g.next[t] == number {
			p.chosen, g.next[t] = append(p.chosen, t), number+1
		}
	}
	return p
}

// link makes a pass's layout, unless an earlier pass has.
func (p pass) link(ctx context.Context) (err error) {
	if p.sides[0] != nil {
		return nil
	}
	started := time.Now()
	if p.sides, err = p.layOut(ctx, p.core, freshSeed); err == nil {
		p.Placement, p.Functions = p.functions.placementOf(p.sides)
		p.linkTime.Store(int64(time.Since(started)))
		p.Cost = time.Since(started) / time.Duration(max(len(p.at(schedule.Sampling)), 1))
	}
	return err
}

// sample has each core take a layout and run on it the trials that need one core. The rest then run on each in turn.
func (s *session) sample(ctx context.Context) error {
	blamed := slices.ContainsFunc(slices.Collect(s.trials()), (*schedule.Trial).Blames)
	var passes []pass
	for _, core := range s.cores {
		p := s.nextPass(blamed)
		p.core, p.takes, p.do = core, sharesCore, func(t *schedule.Trial, run schedule.RunFunc) error {
			err := t.Sample(run, p.Layout)
			if s.Settings.Budget == 0 { // one that was asked for is spent whole
				t.StopIfNotWorthMore(blamed)
			}
			return err
		}
		passes = append(passes, p)
	}
	together, togetherCtx := errgroup.WithContext(ctx)
	for _, p := range passes {
		together.Go(func() error {
			if err := p.link(togetherCtx); err != nil {
				return err
			}
			return s.run(togetherCtx, p)
		})
	}
	err := together.Wait()
	for _, p := range passes {
		if p.takes = needsAllCores; err == nil {
			err = s.run(ctx, p)
		}
	}
	s.removeLayouts(func(g *group, number int) bool {
		return !slices.ContainsFunc(g.at(schedule.Sampling), func(t *schedule.Trial) bool { return g.next[t] <= number })
	})
	return err
}

func (s *session) removeLayouts(unwanted func(g *group, number int) bool) {
	for _, g := range s.groups {
		for number, l := range g.layouts {
			if !unwanted(g, number) {
				continue
			}
			for _, side := range l.sides {
				if side != nil {
					side.Remove()
				}
			}
			delete(g.layouts, number)
		}
	}
}
