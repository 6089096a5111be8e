package measure

import (
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
)

// layout is both sides' binaries from one seed.
type layout struct {
	number    int
	binaries  [2]build.Binary
	placement verdict.Placement
}

// functionIndex numbers a suite's functions, alike on both sides and in every layout.
type functionIndex struct {
	mu      sync.Mutex
	numbers map[string]int
	names   []string
}

func (x *functionIndex) placementOf(binaries [2]build.Binary) (placement verdict.Placement) {
	functions := [2][]build.Function{binaries[base].Functions(), binaries[candidate].Functions()}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.numbers == nil {
		x.numbers = map[string]int{}
	}
	for _, side := range sides {
		placement[side] = new(big.Int)
		for _, f := range functions[side] {
			number, known := x.numbers[f.Name]
			if !known {
				number = len(x.names)
				x.numbers[f.Name], x.names = number, append(x.names, f.Name)
			}
			if f.MidLine {
				placement[side].SetBit(placement[side], number, 1)
			}
		}
	}
	return placement
}

func (x *functionIndex) all() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.names
}

// align takes the luck of alignment out of the time, and of every unit that follows it.
func (t *trial) align() {
	timed := t.units[0].rounds
	inEveryRound := func(u unit) bool { return len(u.rounds) == t.rounds }
	if t.units[0].name != verdict.UnitTime || !inEveryRound(t.units[0]) {
		return
	}
	names := t.suite.functions.all()
	var culprits []string
	for _, number := range verdict.Align(timed, t.placements, len(names)) {
		culprits = append(culprits, names[number][strings.LastIndex(names[number], "/")+1:])
	}
	t.alignedFor = slices.Compact(culprits)
	for _, u := range t.units[1:] {
		for i := 0; inEveryRound(u) && i < len(timed); i++ {
			u.rounds[i].Luck = u.power * timed[i].Luck
		}
	}
}
