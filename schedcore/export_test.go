package schedcore

// This file lets the external tests reach the arithmetic that Hadoop's cases
// exercise directly.

// Member is a queue or application with fixed figures.
type Member struct {
	Seniority          uint64
	Priority           int
	Weight             float64
	Min, Demand, Usage Resource
}

type fixedMember struct {
	*App
	held Resource
}

func (m fixedMember) usage() Resource { return m.held }

func (m Member) schedulable() schedulable {
	s := standing{seniority: m.Seniority, priority: m.Priority, weight: m.Weight, min: m.Min, demand: m.Demand}
	return &fixedMember{&App{standing: s}, m.Usage}
}

// Before reports whether a is served before b.
func (p Policy) Before(a, b Member, cluster Resource) bool {
	pair := []schedulable{a.schedulable(), b.schedulable()}
	return p.last(pair, func(schedulable) bool { return true }, cluster) == pair[1] // a tie gives the first
}

// Claim is a member's terms in a division. A nil Max is unbounded.
type Claim struct {
	Weight float64
	Min    int64
	Max    *int64
}

func Divide(total int64, members []Claim) []int64 {
	shares := make([]int64, len(members))
	claims := make([]claim, len(members))
	for i, m := range members {
		claims[i] = claim{m.Weight, m.Min, valueOr(Unbounded, m.Max), &shares[i]}
	}
	divide(total, claims)
	return shares
}

func (r Resource) Ratio(whole Resource, d int) float64 { return r.ratio(whole, d) }

func (r Resource) Dominant(whole Resource) int {
	first, _ := r.dominant(whole)
	return first
}
