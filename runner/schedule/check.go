package schedule

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// Rounds take shortcuts: they are short, their turns are, and some tell the runtime
// that it has one CPU. A check sets them beside a long run that takes none of these, in
// the same processes. Until checks show that the two agree, the rounds decide nothing.

// check is what one long run showed.
type check struct {
	// gap is by how much its log ratio exceeds that of the rounds around it.
	gap, variance float64
	// change is the smaller of the two log ratios, in size, or 0 if they point different ways.
	change float64
	// memoryDiffers is set if bytes or allocations would be judged otherwise in it, as when a buffer grows once.
	memoryDiffers bool
}

// needsCheck is false for rounds that are long themselves.
func (p Plan) needsCheck() bool { return 2*p.iterations(p.Length) <= p.iterations(LongRun) }

// longRun goes by what the rounds cost. It gives each side a count of its own, as go test would, if one is much the slower.
func (p Plan) longRun(shorts []Sample) Request {
	const much = 1.25
	for side := range p.PerOp {
		p.PerOp[side] = verdict.Median(each(shorts, func(s Sample) float64 { return s[side].cost() }))
	}
	r := p.watched(p.iterations(LongRun))
	for side, effort := range r.Efforts {
		if share := float64(LongRun) / float64(effort.Expected); share < 1/much || share > much {
			alone := p
			alone.PerOp[1-side] = p.PerOp[side]
			r.Efforts[side] = alone.watched(alone.iterations(LongRun)).Efforts[side]
		}
	}
	return r
}

func logRatio(s Sample) float64 { return math.Log(s[candidate].cost() / s[base].cost()) }

func checkOf(shorts []Sample, long Sample, thresholdOf func(unit string) float64) check {
	short := each(shorts, logRatio)
	// A long run is steadier than a short one, though less so than its length suggests.
	steadier := max(float64(shorts[0][base].Iterations)/float64(long[base].Iterations), 1.0/30)
	a, b := verdict.Pseudomedian(short), logRatio(long)
	// The spread of a few runs may be low by luck, and the runs go on until it is.
	n := float64(len(short))
	c := check{gap: b - a, variance: math.Pow(spread(short)*(1+2/n), 2) * (1/n + steadier)}
	if a*b > 0 {
		c.change = min(math.Abs(a), math.Abs(b))
	}
	c.memoryDiffers = slices.ContainsFunc([]string{verdict.UnitBytes, verdict.UnitAllocs}, func(unit string) bool {
		// steps is the difference between the sides, as a multiple of the least that counts.
		steps := func(s Sample) float64 {
			onBase, _ := s[base].value(unit)
			onCandidate, _ := s[candidate].value(unit)
			return (onCandidate - onBase) / max(verdict.SmallestStep(unit), thresholdOf(unit)*onBase)
		}
		judged := func(steps float64) float64 { return math.Trunc(min(max(steps, -1), 1)) }
		inShort, inLong := verdict.Median(each(shorts, steps)), steps(long)
		return judged(inShort) != judged(inLong) && math.Abs(inShort-inLong) > 0.5
	})
	return c
}

// spread is a standard deviation that one stall moves little.
func spread(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	const toStandard = 1.25
	middle, n := verdict.Median(values), float64(len(values))
	return toStandard * stats.Mean(each(values, func(v float64) float64 { return math.Abs(v - middle) })) * math.Sqrt(n/(n-1))
}

// agreement is what checks say of the rounds.
type agreement int

const (
	// open calls for another check, and unresolved is open with none left.
	open agreement = iota
	unresolved
	agree
	timeDisagrees
	memoryDisagrees
)

func gapOf(checks []check) (gap, stderr float64) {
	gaps := each(checks, func(c check) float64 { return c.gap })
	variance := max(stats.Mean(each(checks, func(c check) float64 { return c.variance })), math.Pow(spread(gaps), 2))
	return verdict.Pseudomedian(gaps), math.Sqrt(variance / float64(len(checks)))
}

// bearOut reports whether long runs would flag a change too. A gap too small to hide a change can still make one.
func bearOut(checks []check, time unit) bool {
	if len(checks) == 0 || time.power != 1 {
		return true
	}
	gap, stderr := gapOf(checks)
	change := math.Log1p(time.judgement.Change)
	return math.Abs(change)+gap*math.Copysign(1, change)-stderr > math.Log1p(time.Threshold/2)
}

// weigh also returns as much of the gap as noise does not explain. Agreement has to be shown: a gap of the threshold must be ruled out.
func weigh(checks []check, threshold float64) (agreement, float64) {
	gap, stderr := gapOf(checks)
	// A gap matters less beside a change that is large anyway.
	most := max(threshold, verdict.Median(each(checks, func(c check) float64 { return c.change }))*3/4)
	memoryDiffers := checks[len(checks)-1].memoryDiffers
	switch size := math.Abs(gap); {
	case !memoryDiffers && size+agreeErrors*stderr <= most && size <= mostGap*most:
		return agree, math.Copysign(max(size-stderr, 0), gap)
	case len(checks) == 1: // which may have met a stall
	case memoryDiffers && checks[len(checks)-2].memoryDiffers:
		return memoryDisagrees, gap
	case size-agreeErrors*stderr > most/2 && (len(checks) > 2 || size > 2*most):
		return timeDisagrees, gap
	case len(checks) >= mostChecks:
		return unresolved, gap
	}
	return open, gap
}

// lengthened returns the plan for rounds that checks do not bear out.
func (p Plan) lengthened(found agreement) Plan {
	p.LengthNote = "longer runs, since " + map[agreement]string{
		unresolved:      "short ones could not be shown to agree with them",
		timeDisagrees:   "some of its cost shows only in a long run",
		memoryDisagrees: "its allocations depend on how long it runs",
	}[found]
	if p.Length *= lengthStep; found == unresolved {
		p.Length = LongRun
	} else if p.Length > LongRun/2 {
		p.Length = fullRun
	}
	return p
}

// crowdedIn reports whether rounds on a shared core all cost far more than a run with the machine to
// itself. The probe cannot see that, since the pairs on the other cores fill the cache too.
func (p Plan) crowdedIn(rounds []Sample) bool {
	most := mostBesideOthers
	if p.Collects {
		most *= 1 + offloadedPerBackground*mostBackground
	}
	return p.Method == report.SharedCore && !slices.ContainsFunc(rounds, func(s Sample) bool {
		return s[base].cost() < most*p.PerOp[base] && s[candidate].cost() < most*p.PerOp[candidate]
	})
}

// runCheck adds rounds to a layout's first few, around a long run. It stops early if it finds that the plan has to change.
func (p Plan) runCheck(round func() error, shorts *[]Sample, run RunFunc, thresholdOf func(unit string) float64) (_ Plan, long Sample, err error) {
	threshold := thresholdOf(verdict.UnitTime)
	most := min(max(int(LongRun*3/2/p.RoundCost()), 2*leastShorts), mostShorts)
	for err == nil && len(*shorts) < leastShorts {
		err = round()
	}
	if err == nil && p.crowdedIn(*shorts) {
		return p.atLeast(report.Alternating, crowded), long, nil
	}
	if err == nil {
		long, err = run(p.longRun(*shorts))
	}
	if suited := p.suited(long, threshold); err != nil || suited != p {
		return suited, long, err
	}
	// Short runs are cheap, so they get the first chance to clear things up.
	for err == nil && len(*shorts) < most {
		if err = round(); err == nil && len(*shorts) >= 2*leastShorts {
			if found, _ := weigh([]check{checkOf(*shorts, long, thresholdOf)}, threshold); found == agree {
				break
			}
		}
	}
	if err == nil && p.Length < noisyRun && len(*shorts) == most && spread(each(*shorts, logRatio)) > mostNoise {
		p.Length, p.Collects = lengthStep*shortRun, true // a collection that falls in some runs only is the likeliest cause
	}
	return p, long, err
}
