package schedule

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// takeWhole sets rounds beside runs without turns, until it is seen whether they cost about the same.
func (s *sampler) takeWhole() error {
	const crowded = "the sides crowd each other out of the cache"
	wholes, least := &s.block.References[whole], 2 // one of each may be lucky
	if s.RoundCost() > LongRun {                   // such runs are steady, and dear
		*wholes, least = []Sample{s.alone}, 1
	}
	for {
		err := s.round()
		if err == nil && len(*wholes) < len(s.block.Rounds) {
			r := s.roundRequest()
			r.Turn, r.Watch = 0, r.Watch || len(*wholes) >= least // a sleep would explain a difference
			err = s.take(r, wholes)
		}
		if err != nil {
			return err
		}
		pairs := len(*wholes)
		cheapest, dearest, stderr := s.block.levels()
		// The machine changes its pace by more than the bounds, so only what is plain counts against turns.
		plain := math.Exp(levelErrors * stderr)
		switch others := s.crowdedByOthers(); {
		case pairs < least:
		case !others && cheapest >= leastInTurns && dearest <= mostInTurns:
			return nil
		case pairs < tries:
		case others && pairs >= least*tries:
			return unsuited{s.atLeast(report.AllCores, crowded)}
		case dearest/plain > mostInTurns && s.roundRequest().Turn < longTurn:
			next := s.Plan
			next.Crowded = true
			return unsuited{next}
		case dearest/plain > mostInTurns:
			return unsuited{s.atLeast(report.Alternating, crowded)}
		case cheapest*plain < leastInTurns:
			return unsuited{s.atLeast(report.Alternating, "its cost follows the clock")}
		case pairs >= least*least*tries:
			return nil
		}
	}
}

// levels gives the sides' costs in turns as multiples of those in the whole runs next to them, the lower first, and their relative error.
func (b Block) levels() (cheapest, dearest, stderr float64) {
	var levels [2]float64
	for _, side := range sides {
		var logs []float64
		for i, w := range b.References[whole][:min(len(b.References[whole]), len(b.Rounds))] {
			logs = append(logs, math.Log(b.Rounds[i][side].cost()/w[side].cost()))
		}
		levels[side], stderr = math.Exp(verdict.Median(logs)), max(stderr, math.Sqrt(variance(logs)/float64(len(logs))))
	}
	return min(levels[base], levels[candidate]), max(levels[base], levels[candidate]), stderr
}

func medianCosts(samples []Sample) (costs [2]float64) {
	for _, side := range sides {
		costs[side] = verdict.Median(each(samples, func(s Sample) float64 { return s[side].cost() }))
	}
	return costs
}

// crowdedByOthers reports whether rounds on a shared core all cost far more than a run with the machine to
// itself. Whole runs cannot show that, since the pairs on the other cores fill the cache too.
func (s *sampler) crowdedByOthers() bool {
	most := mostBesideOthers
	if s.collects() { // which no other core helps with
		most = mostLevel
	}
	return s.Method == report.SharedCore && !slices.ContainsFunc(s.block.Rounds, func(r Sample) bool {
		return r[base].cost() < most*s.PerOp[base] && r[candidate].cost() < most*s.PerOp[candidate]
	})
}

// takeLong sizes a long run by the rounds before it.
func (s *sampler) takeLong() (err error) {
	erratic := func() bool { return s.Length < slowRun && spread(each(s.block.Rounds, Sample.logRatio)) > mostNoise }
	for err == nil && (len(s.block.Rounds) < leastRuns/2 || erratic()) {
		if len(s.block.Rounds) >= 2*tries { // a collection that falls in some runs only is the likeliest cause
			next := s.Plan
			next.Length *= lengthStep
			return unsuited{next}
		}
		err = s.round()
	}
	if err == nil {
		err = s.take(s.long(medianCosts(s.block.Rounds)), &s.block.References[long])
	}
	for err == nil && s.isVague(s.block.Rounds) {
		err = s.round()
	}
	return err
}

func (s *sampler) takeUncollected() (err error) {
	for runs := &s.block.References[noCollection]; err == nil && s.isVague(*runs); {
		err = s.take(s.uncollected(), runs)
	}
	for err == nil && s.isVague(s.block.Rounds) {
		err = s.round()
	}
	return err
}

// isVague reports whether a check needs more of these runs. They may take about as long as a long one.
func (s *sampler) isVague(runs []Sample) bool {
	least := leastRuns
	if s.RoundCost() > LongRun {
		least /= 2
	}
	if len(runs) < least {
		return true
	}
	ratios, took := each(runs, Sample.logRatio), each(runs, func(s Sample) float64 { return (s[base].Elapsed + s[candidate].Elapsed).Seconds() })
	precision := checkPrecision * max(s.threshold, math.Abs(verdict.Median(ratios))/2)
	return len(runs) < mostRuns && duration(stats.Sample{Xs: took}.Sum()) < LongRun*3/2 && variance(ratios)/float64(len(runs)) > precision*precision
}
