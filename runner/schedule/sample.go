package schedule

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// Layout is an arrangement of both sides' code.
type Layout struct {
	Number    int
	Placement verdict.Placement
	// Functions is how many the placement covers.
	Functions int
	// Cost is one benchmark's share of the time that it took to make.
	Cost time.Duration
}

// Block is what a benchmark ran on one layout. However many rounds it has, it is one observation.
type Block struct {
	Layout     Layout
	Rounds     []Sample
	References [references][]Sample
	// Took counts its share of the layout's cost.
	Took time.Duration
}

func (b Block) logRatio() float64 { return verdict.Pseudomedian(each(b.Rounds, Sample.logRatio)) }

// unsuited is the error of a step which finds that the benchmark needs this other plan.
type unsuited struct{ Plan }

func (u unsuited) Error() string { return "the plan does not suit the benchmark" }

// outOfOrder is the error of a run whose costs are far from those after the benchmarks before it.
type outOfOrder [2]float64

func (outOfOrder) Error() string { return "its cost may depend on the benchmarks before it" }

// sampler takes one block.
type sampler struct {
	Plan
	run       RunFunc
	threshold float64
	// alone is a run of each side by itself, and earlier has the log ratios of the blocks so far.
	alone   Sample
	earlier []float64
	repeats repeats

	block Block
	warm  bool
}

// sample takes the rounds, among runs of the references that are due.
func (s *sampler) sample(due [references]bool) (err error) {
	if len(s.earlier) == 0 && s.Method == report.SharedCore && (s.needs(long) || s.collects()) { // the cheapest sign of parallel work
		err = s.take(s.uncollected(), new([]Sample))
	}
	for reference, take := range [references]func() error{whole: s.takeWhole, long: s.takeLong, noCollection: s.takeUncollected} {
		if err == nil && due[reference] {
			err = take()
		}
	}
	for err == nil && s.wantsRound() {
		err = s.round()
	}
	return err
}

// take adds a sample to a list, unless it shows that the plan does not suit.
func (s *sampler) take(r Request, list *[]Sample) error {
	for try := 1; ; try++ {
		if r.WarmUp = 0; !s.warm {
			r.WarmUp, s.warm = s.warmUp(), true
		}
		sample, err := s.run(r)
		if err != nil {
			return err
		}
		s.block.Took += sample[base].Elapsed + sample[candidate].Elapsed
		next := s.Plan
		if r.Watch {
			next = s.suited(r, sample, s.threshold)
		}
		switch costs := medianCosts([]Sample{sample}); {
		case next != s.Plan:
			if try >= tries || next.Method == report.Alternating || sample[base].Spent > slowRun { // what is rare may not come again
				return unsuited{next}
			}
		case !s.InOrder && !r.Efforts[base].NoCollection && !within(mostLevel, costs, s.PerOp):
			if try > 1 { // a stall would not come twice
				return outOfOrder(costs)
			}
		default:
			sample[base].Printed, sample[candidate].Printed = "", ""
			*list = append(*list, sample)
			return nil
		}
	}
}

// within reports whether each side's two costs differ by less than a factor.
func within(factor float64, a, b [2]float64) bool {
	return max(a[base]/b[base], b[base]/a[base], a[candidate]/b[candidate], b[candidate]/a[candidate]) < factor
}

// roundRequest varies the count, so that no side is always just short of a collection or a flush.
func (p Plan) roundRequest() Request {
	iterations := p.iterations(time.Duration(float64(p.Length) * (0.85 + 0.3*rand.Float64())))
	if !p.needs(long) {
		return p.watched(iterations)
	}
	return p.request(iterations)
}

func (s *sampler) round() error { return s.take(s.roundRequest(), &s.block.Rounds) }

// repeats is how much rounds vary on one layout, and the variance that this gives the blocks so far.
type repeats struct{ noise, inBlocks float64 }

func repeatsIn(blocks []Block) (r repeats) {
	var squares, freedom, shares float64
	for _, b := range blocks {
		n := float64(len(b.Rounds))
		squares, freedom, shares = squares+(n-1)*math.Pow(spread(each(b.Rounds, Sample.logRatio)), 2), freedom+n-1, shares+1/n
	}
	if freedom > 0 {
		r = repeats{math.Sqrt(squares / freedom), squares / freedom * shares / float64(len(blocks))}
	}
	return r
}

// wantsRound follows the classic allocation for two-stage sampling: repeat
// within a layout as far as repeats are noisy and cheap next to making another.
func (s *sampler) wantsRound() bool {
	noise, ratio, rounds := layoutNoise, 1.0, len(s.block.Rounds)
	if len(s.earlier) >= verdict.MinLayouts {
		noise = spread(s.earlier)
		ratio = max(s.repeats.noise, layoutNoise) / math.Sqrt(max(noise*noise-s.repeats.inBlocks, layoutNoise*layoutNoise))
	}
	best := ratio * math.Sqrt(float64(s.block.Layout.Cost)/float64(s.RoundCost()))
	if rounds < int(min(max(math.Round(best), 1), mostRounds)) {
		return true
	}
	// A layout that stands out is either slow or met a stall.
	return rounds < roundsToConfirm && len(s.earlier) >= 2 && s.RoundCost() < LongRun &&
		math.Abs(s.block.logRatio()-verdict.Median(s.earlier)) > max(3*noise, s.threshold)
}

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
