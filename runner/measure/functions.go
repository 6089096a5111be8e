package measure

import (
	"math/big"
	"sync"

	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
)

// functionIndex numbers a suite's functions, alike on both sides and in every layout.
type functionIndex struct {
	mu      sync.Mutex
	numbers map[string]int
	names   []string
}

// placementOf also returns how many functions there are.
func (x *functionIndex) placementOf(layouts [2]harness.Layout) (placement verdict.Placement, count int) {
	functions := [2][]harness.Function{layouts[0].Functions(), layouts[1].Functions()}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.numbers == nil {
		x.numbers = map[string]int{}
	}
	for side := range layouts {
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
	return placement, len(x.names)
}

func (x *functionIndex) all() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.names
}
