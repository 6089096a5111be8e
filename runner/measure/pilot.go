package measure

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// pilot runs each side alone on all cores. That gives the absolute figures,
// and shows what kind of benchmark this is.
func (t *trial) pilot(ctx context.Context, at seat) error {
	switch {
	case t.suite.UsesService:
		t.alternateBecause("it uses a service")
	case t.Procs > 1:
		t.alternateBecause("more than one CPU was asked for")
	case !at.pinned:
		t.alternateBecause("this system cannot pin a process")
	}
	if !t.sized {
		if err := t.size(func(n int) (pair, error) { return t.alternate(ctx, t.plain(), n) }); err != nil {
			return err
		}
	}
	if err := t.runPilots(ctx); err != nil || !t.needsRamp() {
		return err
	}
	t.rampsUp = true
	return t.runPilots(ctx)
}

// needsRamp reports whether a fixed count would distort the benchmark. RunParallel
// sizes its batches by the run before, which is then a single iteration. Its
// goroutines take a few iterations at a time, and contend for the counter.
func (t *trial) needsRamp() bool {
	const quick = time.Microsecond
	// Only the base has a say, since such runs escape some of the checks on what is printed.
	return conductOf(t.pilots, base).parallel() && t.method == report.Alternating && t.fixedIterations == 0 && t.perOp[base] < quick.Seconds()
}

// runPilots goes on for as long as it seems that the sides cannot share a core,
// since a passing load can make it seem so and alternating is much slower.
func (t *trial) runPilots(ctx context.Context) error {
	least, most := 2, 5
	if t.roundCost() > 4*shortRun+longRun/2 {
		least, most = 1, 2
	}
	t.pilots, t.rehearsals = nil, nil
	for len(t.pilots) < least || len(t.pilots) < most && t.method == report.SharedCore && t.obstacleToSharing() != "" {
		p, err := t.watch(ctx, t.iterations(t.length))
		if err != nil {
			return err
		}
		t.notePilot(p)
	}
	if obstacle := t.obstacleToSharing(); obstacle != "" {
		t.alternateBecause(obstacle)
	}
	// A fresh heap's page faults and its few collections must not weigh too much.
	if first := t.pilots[0]; first[base].offloaded > 0 || first[candidate].offloaded > 0 {
		t.length = max(t.length, 2*shortRun)
	}
	return nil
}

func (t *trial) notePilot(p pair) {
	t.pilots = append(t.pilots, p)
	for _, side := range sides {
		if r := p[side]; r.timed > 0 && r.timed <= r.wall {
			t.perOp[side] = cheapest(t.pilots, side)
		}
	}
}

// cheapest is the lowest cost that a side has shown. Noise mostly adds.
func cheapest(pairs []pair, side report.Side) float64 {
	return slices.Min(each(pairs, func(p pair) float64 { return p[side].cost() }))
}

func each(pairs []pair, figure func(pair) float64) []float64 {
	figures := make([]float64, len(pairs))
	for i, p := range pairs {
		figures[i] = figure(p)
	}
	return figures
}

// conduct sums up how one side behaved in its pilots.
type conduct struct {
	activity
	timed time.Duration
	collector
	peak int64
}

func conductOf(pilots []pair, side report.Side) conduct {
	var c conduct
	for _, p := range pilots {
		c.add(p[side].activity)
		c.timed, c.peak = c.timed+p[side].timed, max(c.peak, p[side].peak)
	}
	c.offloaded = verdict.Median(each(pilots, func(p pair) float64 { return p[side].offloaded }))
	c.stir = stats.Mean(each(pilots, func(p pair) float64 { return p[side].stir }))
	return c
}

// waits reports whether a hundredth or more of the timed part goes in sleeping or waiting.
func (c conduct) waits() bool { return c.idle >= 2 && c.idle*100 >= c.glances }

// parallel reports whether more than the collector runs beside the main goroutine.
// Threads also queue on a busy machine, so a small excess must show in processor time as well.
func (c conduct) parallel() bool {
	if c.glances == 0 {
		return false
	}
	wanted := float64(c.extra)/float64(c.glances) - c.stir
	used := float64(c.busy)/float64(c.timed) - 1 - c.stir
	return wanted > 0.5+c.stir || wanted > 0.05 && used > 0.04
}

// worksUntimed reports whether every pilot used far more processor time than its set-up and its timed part explain.
func (t *trial) worksUntimed(side report.Side) bool {
	return !slices.ContainsFunc(t.pilots, func(p pair) bool {
		r := p[side]
		return r.iterations < 10 || r.cpu < 2*t.setupCPU[side]+time.Duration(float64(r.timed)*(1.25+r.stir))
	})
}

// setupsDiffer reports whether one side's timed part would mostly miss the other's.
// Taking turns with anything but its twin shifts a side's time by a few percent.
func (t *trial) setupsDiffer() bool {
	apart := func(spent func(run) time.Duration) bool {
		least := func(side report.Side) float64 {
			return slices.Min(each(t.pilots, func(p pair) float64 { return (spent(p[side]) - p[side].timed).Seconds() }))
		}
		timed := max(t.pilots[0][base].timed, t.pilots[0][candidate].timed, t.length)
		return math.Abs(least(base)-least(candidate)) > timed.Seconds()/2
	}
	return apart(func(r run) time.Duration { return r.wall }) || apart(func(r run) time.Duration { return r.cpu })
}

// hidesWork checks the candidate's word against our own clock. It may have moved
// work out of the timed part, or be printing a result that it made up.
func (t *trial) hidesWork() bool {
	unexplained := func(side report.Side) float64 {
		return slices.Min(each(t.pilots, func(p pair) float64 {
			return (p[side].wall - p[side].timed - 2*t.setup).Seconds() / p[side].timed.Seconds()
		}))
	}
	return !t.rampsUp && t.worksUntimed(candidate) && !t.worksUntimed(base) && unexplained(candidate) > 0.5
}

// allocatesUnevenly reports whether the sides give the collector different amounts of work.
// On a busy machine its trace alone would often say so.
func allocatesUnevenly(p pair) bool {
	apart := func(a, b float64) bool { return math.Abs(a-b) > 0.25*min(a, b) }
	onBase, _ := valueOf(p[base].values, verdict.UnitBytes)
	onCandidate, _ := valueOf(p[candidate].values, verdict.UnitBytes)
	return apart(onBase, onCandidate) || onBase > 0 && apart(float64(p[base].peak), float64(p[candidate].peak))
}

// obstacleToSharing says why one core would change the ratio between the sides, if it would.
func (t *trial) obstacleToSharing() string {
	const (
		// On one core the collector's work lands in the timed part. What it adds to both sides alike, checkDistortion weighs.
		unevenCollection = 0.04
		// Sides of about one size lose alike when they crowd each other in the shared cache.
		unevenMemory = 8 << 20
	)
	b, c := conductOf(t.pilots, base), conductOf(t.pilots, candidate)
	who := func(onBase, onCandidate bool) string {
		switch {
		case onBase && onCandidate:
			return "it"
		case onBase:
			return "the base"
		}
		return "the candidate"
	}
	switch {
	case b.waits() || c.waits():
		return who(b.waits(), c.waits()) + " sleeps or waits"
	case b.parallel() || c.parallel():
		return who(b.parallel(), c.parallel()) + " runs in parallel"
	case allocatesUnevenly(t.pilots[0]) && math.Abs(b.offloaded-c.offloaded) > unevenCollection+min(b.offloaded, c.offloaded)/4:
		return "garbage collection uses other cores"
	case t.worksUntimed(base) || t.worksUntimed(candidate):
		return "much of its work is done with the timer stopped"
	case t.setupsDiffer():
		return "the sides' set-ups differ"
	case max(b.peak, c.peak)-min(b.peak, c.peak) > max(unevenMemory, min(b.peak, c.peak)/4):
		return "the sides differ in how much memory they use"
	}
	return ""
}
