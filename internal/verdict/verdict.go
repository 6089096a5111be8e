// Package verdict turns samples into verdicts. It does no I/O.
//
// A caller makes one [Rule] for a report, gathers [Round]s of each row, and
// asks the rule for a [Judgement] whenever [IsLook] says that enough layouts
// have come in. Sampling stops at the first verdict other than [Unsure].
// Looking at other times as well would void the error bounds, with one
// exception that they allow for: a last look when time runs out.
package verdict

// Verdict is what became of one row: one unit of one benchmark.
type Verdict string

// The verdicts of a row.
const (
	Added     Verdict = "added"
	Removed   Verdict = "removed"
	Skipped   Verdict = "skipped"
	Failed    Verdict = "failed"
	Identical Verdict = "identical"
	Worse     Verdict = "worse"
	Better    Verdict = "better"
	Same      Verdict = "same"
	Unsure    Verdict = "unsure"
	// Unrated rows were measured but cannot be called better or worse: the
	// unit has no declared direction, or the sides ran different benchmark code.
	Unrated Verdict = "unrated"
)

// Changed reports whether the row moved.
func (v Verdict) Changed() bool { return v == Worse || v == Better }

// Vote is a Hadoop QA vote, on one check or on a whole patch.
type Vote string

// The votes. A whole patch never gets Warn.
const (
	Pass    Vote = "+1"
	Abstain Vote = "0"
	Warn    Vote = "-0"
	Fail    Vote = "-1"
)

// Direction says which way a unit improves.
type Direction int

// The directions, with the values that x/perf gives them.
const (
	LowerIsBetter  Direction = -1
	Undeclared     Direction = 0
	HigherIsBetter Direction = 1
)

// Round is one paired measurement of both sides.
type Round struct {
	// Layout numbers the code layout. Rounds that share one are not
	// independent, and count as a single observation.
	Layout     int     `json:"layout"`
	Iterations int     `json:"iterations"`
	Base       float64 `json:"base"`
	Candidate  float64 `json:"candidate"`
	// Luck is the part of their log ratio that [Align] puts down to the layout.
	Luck float64 `json:"-"`
}

// Judgement is a verdict with its evidence. Change, Low and High are fractions
// of the base. Any figure that is undefined is NaN.
type Judgement struct {
	Verdict           Verdict
	Change, Low, High float64
	// Cleared is set if a loss of the threshold is ruled out, as it may be in a row that is still Unsure.
	Cleared bool
	// P is the two-sided p-value of this row alone, with no correction.
	P float64
	// N counts independent observations.
	N int
	// StdErr is that of the log ratio, if the judgement rests on one.
	StdErr float64
}
