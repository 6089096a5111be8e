package schedcore

import "math"

// A rank is a member's place under a policy, reduced to four integers so that
// it is worked out once per change and not once per comparison. Fields are
// compared from the top, and less is served first.
type rank struct {
	tier, first, second, seniority uint64
}

// The bits of a tier.
const (
	tierWeightless = 1 << iota
	tierSatisfied  // at or above its minimum share
	tierIdle
)

// topBit is clear in the key of every amount.
const topBit = 1 << 63

// key keeps the order of amounts that are not negative.
func key(amount float64) uint64 { return math.Float64bits(amount) }

// last returns the eligible member that would be served last, or nil.
func (p Policy) last(members []schedulable, eligible func(schedulable) bool, cluster Resource) (last schedulable) {
	var lastRank rank
	for _, member := range members {
		if !eligible(member) {
			continue
		}
		if r := p.rank(member, cluster); last == nil || lastRank.before(r) {
			last, lastRank = member, r
		}
	}
	return last
}

// rank reads the member's usage once.
func (p Policy) rank(member schedulable, cluster Resource) rank {
	s := member.terms()
	switch p {
	case FIFO:
		return rank{first: ^(uint64(s.priority) ^ topBit), seniority: s.seniority}
	case DRF:
		return s.rankByDominantShare(member.usage(), cluster)
	}
	return s.rankByMemory(member.usage()[Memory])
}

func (s *standing) rankByMemory(used int64) rank {
	r := rank{second: key(s.perWeight(float64(used))), seniority: s.seniority}
	if s.demand[Memory] == 0 {
		r.tier |= tierIdle
	}
	if floor := min(s.min[Memory], s.demand[Memory]); used < floor {
		r.first = key(float64(used) / float64(floor))
	} else {
		r.tier |= tierSatisfied
	}
	if s.weight == 0 {
		r.second |= topBit
	}
	return r
}

func (s *standing) rankByDominantShare(used, cluster Resource) rank {
	first, second := used.dominant(cluster)
	if used[first] < s.min[first] {
		return rank{0, key(used.ratio(s.min, first)), key(used.ratio(s.min, second)), s.seniority}
	}
	weighted := func(d int) uint64 { return key(s.perWeight(used.ratio(cluster, d))) }
	r := rank{tierSatisfied, weighted(first), weighted(second), s.seniority}
	if s.weight == 0 {
		r.tier |= tierWeightless
	}
	return r
}

func (r rank) before(other rank) bool {
	switch {
	case r.tier != other.tier:
		return r.tier < other.tier
	case r.first != other.first:
		return r.first < other.first
	case r.second != other.second:
		return r.second < other.second
	}
	return r.seniority < other.seniority
}

// perWeight leaves the amount of a weightless member as it is: such members
// come after all others and are compared among themselves.
func (s *standing) perWeight(amount float64) float64 {
	if s.weight == 0 {
		return amount
	}
	return amount / s.weight
}
