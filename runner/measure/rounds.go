package measure

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// batch is a suite's trials during the rounds.
type batch struct {
	suite  *Suite
	trials []*trial
	// linked counts the layouts handed out so far.
	linked int
}

var errAllDecided = errors.New("all decided")

// sample runs rounds until every trial is decided or has this many layouts, or
// the time is up. Each worker links a layout of its own and takes a suite's trials through it.
func (s *session) sample(ctx context.Context, trials []*trial, layouts int) error {
	s.enough = layouts
	var ordered []*batch
	for _, t := range trials {
		if len(ordered) == 0 || ordered[len(ordered)-1].suite != t.suite {
			ordered = append(ordered, &batch{suite: t.suite})
		}
		last := ordered[len(ordered)-1]
		last.trials = append(last.trials, t)
	}
	s.reportRounds()

	group, groupCtx := errgroup.WithContext(ctx)
	for _, at := range s.machine.seats {
		group.Go(func() error {
			for !s.outOfTime() {
				b, number := s.nextLayout(ordered)
				if b == nil {
					return errAllDecided // which ends the other workers' rounds too
				}
				if err := s.runLayout(groupCtx, b, number, at); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); !errors.Is(err, errAllDecided) {
		return err
	}
	return nil
}

// nextLayout picks, of the suites with open trials, the one that has had the fewest layouts.
func (s *session) nextLayout(batches []*batch) (chosen *batch, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range batches {
		if slices.ContainsFunc(b.trials, s.wants) && (chosen == nil || b.linked < chosen.linked) {
			chosen = b
		}
	}
	if chosen == nil {
		return nil, 0
	}
	chosen.linked++
	s.layouts++
	return chosen, s.layouts
}

// wants reports whether a trial needs another layout for now. The caller holds mu.
func (s *session) wants(t *trial) bool { return t.open() && t.layouts < s.enough }

// assignment is a trial as it stood when a worker took it up.
type assignment struct {
	*trial
	plan       plan
	generation int
	spread     float64
	spent      time.Duration
}

func (s *session) assign(t *trial) (a assignment, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return assignment{t, t.plan, t.generation, t.spread, t.spent}, s.wants(t) && !s.outOfTime()
}

func (s *session) runLayout(ctx context.Context, b *batch, number int, at seat) error {
	l := layout{number: number}
	linkTime, err := s.link(ctx, &l, b.suite, at)
	defer l.binaries[base].Remove()
	defer l.binaries[candidate].Remove()
	if err != nil {
		return err
	}

	trials, roundTime := s.pickTrials(b, linkTime)
	// Trials that need every core go last and together, so that the other workers stop only once.
	for _, method := range []report.Method{report.SharedCore, report.Alternating} {
		for _, t := range trials {
			if a, open := s.assign(t); open && a.plan.method == method {
				err := s.runRounds(ctx, a, l, a.roundsPerLayout(linkTime, roundTime), at)
				if err == nil {
					err = s.excuseIfStubborn(ctx, a)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pickTrials returns, in random order, the trials to run on a layout, and what a round of them all takes.
func (s *session) pickTrials(b *batch, linkTime time.Duration) (trials []*trial, roundTime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cheapest := time.Duration(math.MaxInt32) * time.Second
	for _, t := range b.trials {
		if s.wants(t) {
			cheapest = min(cheapest, t.roundCost())
		}
	}
	for _, i := range rand.Perm(len(b.trials)) {
		// After its first look a dear trial waits for the cheap ones, so that a short budget decides the most.
		if t := b.trials[i]; s.wants(t) && (t.layouts < verdict.MinLayouts || t.roundCost() <= 4*(cheapest+linkTime)) {
			trials, roundTime = append(trials, t), roundTime+t.roundCost()
		}
	}
	return trials, roundTime
}

// link makes both sides' binaries from one seed. Where the patch leaves the
// list of functions alone, they then get the same order, and more of the luck cancels.
func (s *session) link(ctx context.Context, l *layout, suite *Suite, at seat) (took time.Duration, err error) {
	defer s.machine.hold(false)()
	started, seed := time.Now(), 1+rand.Uint32N(math.MaxUint32)
	for _, side := range sides {
		if l.binaries[side], err = suite.Programs[side].Link(ctx, seed, at.core); err != nil {
			return 0, err
		}
	}
	l.placement = suite.functions.placementOf(l.binaries)
	return time.Since(started), nil
}

// roundsPerLayout is the classic allocation for two-stage sampling: repeat
// within a layout as far as repeats are noisy and cheap next to linking another.
func (a assignment) roundsPerLayout(linkTime, roundTime time.Duration) int {
	const most, layoutNoise = 9, 0.03
	noise := max(a.spread/layoutNoise, 1)
	if a.plan.method == report.Alternating {
		noise = max(noise, 2)
	}
	return int(min(max(math.Round(noise*math.Sqrt(float64(linkTime)/float64(roundTime))), 1), most))
}

func (s *session) runRounds(ctx context.Context, a assignment, l layout, rounds int, at seat) (err error) {
	alternating := a.plan.method == report.Alternating
	defer s.machine.hold(alternating)()
	started, pairs := time.Now(), make([]pair, 0, rounds)
	for len(pairs) < rounds && err == nil {
		if _, open := s.assign(a.trial); !open {
			return nil
		}
		var p pair
		if alternating {
			p, err = a.alternate(ctx, l.binaries, a.plan.roundIterations())
		} else {
			p, err = a.share(ctx, l.binaries, at, a.plan.roundIterations(), a.plan.length)
		}
		pairs = append(pairs, p)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := a.trial; {
	case err != nil && asFailure(err) == nil:
		return err
	case !t.open() || t.generation != a.generation:
	case err == nil:
		t.spent += time.Since(started)
		if t.record(pairs, l, s.noisyRows) {
			if !t.decided && s.notWorthMore(t) {
				t.decided, t.cutShort = true, true
			}
			s.reportRounds()
		}
	case alternating:
		return t.absorb(err)
	default:
		t.startOver()
	}
	return nil
}

// record adds one layout's rounds, and reports whether that brought a look.
func (t *trial) record(pairs []pair, l layout, noisyRows int) (looked bool) {
	for i := range t.units {
		t.units[i].rounds = append(t.units[i].rounds, t.units[i].roundsOf(pairs, l.number)...)
	}
	t.rounds, t.layouts, t.placements = t.rounds+len(pairs), t.layouts+1, append(t.placements, l.placement)
	if !verdict.IsLook(t.layouts) {
		return false
	}
	t.align()
	logRatios := make([]float64, len(t.units[0].rounds))
	for i, r := range t.units[0].rounds {
		logRatios[i] = math.Log(r.Candidate/r.Base) - r.Luck
	}
	if spread := stats.StdDev(logRatios); !math.IsNaN(spread) {
		t.spread = spread
	}
	t.rowsAtLook = noisyRows
	for i, u := range t.units {
		if u.votes() && len(u.rounds) > 0 {
			t.units[i].lastLook = u.judge(noisyRows)
		}
	}
	t.decided = t.layouts == verdict.MaxLayouts || !slices.ContainsFunc(t.units, unit.undecided)
	return true
}

// startOver drops the rounds of a trial that turned out not to bear sharing.
func (t *trial) startOver() {
	t.alternateBecause(failsWhenShared)
	t.rounds, t.layouts, t.placements, t.generation = 0, 0, nil, t.generation+1
	for i := range t.units {
		t.units[i].rounds = nil
	}
}
