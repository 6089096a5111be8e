package schedule

import "time"

// Lengths of a run's timed part.
const (
	// shortRun is the usual round. Layouts differ by more than such runs do, so time is better spent on more of them.
	shortRun = 10 * time.Millisecond
	// noisyRun is for one that collects garbage, and allCoresRun for one that needs the whole machine.
	noisyRun, allCoresRun = 3 * shortRun, 8 * shortRun
	// LongRun holds any cost that comes twice a second.
	LongRun = 520 * time.Millisecond
	// fullRun is go test's, which overshoots its second by a fifth.
	fullRun = 1200 * time.Millisecond
	// slowRun is long enough that starting cold hardly counts.
	slowRun = 60 * time.Millisecond
	// lengthStep is how much longer runs get when short ones mislead, before they go to full length.
	lengthStep = 6
	// maxIterations is the testing package's own limit.
	maxIterations = 1_000_000_000
)

// Lengths of a turn.
const (
	// shortTurn is brief enough that both sides meet the same noise.
	shortTurn = 2 * time.Millisecond
	// longTurn refills the core's caches a quarter as often, so a long run shows whether that counts.
	longTurn = 8 * time.Millisecond
)

// A cost that comes once in a run must weigh about as little as under go test:
// this share of the run, and this share as a difference between the sides.
const onceShare, unevenOnceShare = 1.0 / 30, 1.0 / 100

// What a shortcut may hide. Those in thresholds are multiples of the row's.
const (
	// mostBackground is the share of the work that the collector may do on other threads, if the sides are to share
	// a core. Other work there may not pass the threshold, or leastBackground, which the runtime itself can need.
	mostBackground, leastBackground = 0.16, 0.04
	// offloadedPerBackground turns that share into all that a second core would have taken on.
	// With only one, the benchmark's own thread is made to do about twice as much again of the collecting.
	offloadedPerBackground = 3
	// mostUneven is how far the sides may differ in such work beyond what their allocations explain, in thresholds.
	mostUneven = 0.3
	// wakingCost is what the runtime's monitor can use in any run, however short.
	wakingCost = 200 * time.Microsecond
	// uncollected is what can be allocated without starting a collection.
	uncollected = 1 << 20
	// collectingRate is the bytes a second that bring a collection every few short runs.
	collectingRate = 50e6
	// mostIdle is the share of glances that may find a side waiting. A paused side would go on waiting for free.
	mostIdle = 0.01
	// leastInTurns and mostInTurns bound a benchmark's cost in turns, as a multiple of that alone. Below, it
	// follows the clock through its pauses. Above, the slower side gains too much by ending with the caches to itself.
	leastInTurns, mostInTurns = 0.9, 1.2
	// mostBesideOthers bounds it in the rounds, where the machine may also have changed its pace since.
	mostBesideOthers = 1.7
	// Long and short runs agree if the gap between them is within mostGap thresholds, and within
	// one with this many standard errors added. Looser, and a cost of the threshold slips through too often.
	mostGap, agreeErrors = 0.4, 2.5
	// mostLevel is the factor by which a cost may move, as the machine changes pace, before the benchmarks left out ahead of it are blamed.
	mostLevel = 2.5
	// unitSlack is how closely a custom unit must follow the time, or stay put, for turns to be allowed for.
	unitSlack = 0.02
)

// How long to go on.
const (
	// probeTries is how often a sign against a method must come, since the machine may change its pace or a collection start.
	// A sign for it has to rest on leastProbes.
	probeTries, leastProbes = 4, 2
	// mostChecks is how many long runs may try to show that short ones agree. Each has
	// leastShorts before it and as many after, and up to mostShorts in all.
	mostChecks, leastShorts, mostShorts = 16, 3, 24
	// checksToFlag is how many may try to bear out a slight change, before long runs have to show it.
	checksToFlag = 6
	// mostNoise is the spread of short runs past which longer ones are the cheaper way to a verdict.
	mostNoise = 0.08
	// mostRounds is the most on one layout, and roundsToConfirm are enough to tell a slow layout from a stall.
	mostRounds, roundsToConfirm = 9, 4
	// layoutNoise is about how much a ratio varies with the layout.
	layoutNoise = 0.02
	// busyStreak is how many layouts in a row are given up to a busy machine before its samples are kept.
	busyStreak = 3
	// dearOperation is the cost past which the layouts that rule out a large hump are not worth their time. Only dearHump is then.
	dearOperation, dearHump = 250 * time.Millisecond, 0.10
	// A benchmark is allowed what benchstat's recipe would spend on it: this time, or this many rounds.
	allowedTime, allowedRounds = 20 * time.Second, 30
	// clearedShare is how much of that goes to a row that cannot be worse, to learn whether it is better.
	clearedShare = 0.5
)
