package report

import (
	"fmt"
	"math"
	"path"
	"strings"

	"golang.org/x/perf/benchunit"
)

// Profile says where one benchmark's time or bytes go on each side. It comes
// from runs of its own, scaled to the measured cost per operation.
type Profile struct {
	Package string `json:"package"`
	Name    string `json:"name"`
	// Unit is sec/op for a CPU profile and B/op for an allocation profile.
	Unit string `json:"unit"`
	// Functions are those whose cost moved most, in that order.
	Functions []FunctionCost `json:"functions"`
	// Stacks are the largest call stacks, for a flame graph.
	Stacks []Stack `json:"stacks"`
	// Files holds each side's profile as go tool pprof reads it.
	Files [2][]byte `json:"files,omitzero"`
}

// FunctionCost is one function's cost per operation, with that of the library
// and runtime code that it calls, but not that of the repository's other functions.
type FunctionCost struct {
	Name string `json:"name"`
	// File is from the repository's root, and empty for code outside it.
	File      string  `json:"file,omitempty"`
	Base      float64 `json:"base"`
	Candidate float64 `json:"candidate"`
	// Touched is set if the patch edits, adds or removes the function.
	Touched bool `json:"touched,omitempty"`
}

// Stack is the cost per operation of one call stack, outermost function first.
type Stack struct {
	Frames    []string `json:"frames"`
	Base      float64  `json:"base"`
	Candidate float64  `json:"candidate"`
}

// Moved formats the function's change in cost, with its sign: "+26.77µs/op".
func (f FunctionCost) Moved(unit string) string {
	sign := "+"
	if f.Candidate < f.Base {
		sign = "-"
	}
	return sign + benchunit.Scale(math.Abs(f.Candidate-f.Base), benchunit.ClassOf(unit)) + strings.Replace(unit, "sec/", "s/", 1)
}

// Finding names the function that moved most, or is empty if there is none.
func (p Profile) Finding() string {
	if len(p.Functions) == 0 {
		return ""
	}
	top, touched := p.Functions[0], ""
	if top.Touched {
		touched = ", which the patch touches"
	}
	return fmt.Sprintf("In %s, the cost moved most in %s%s: %s.", p.Name, path.Base(top.Name), touched, top.Moved(p.Unit))
}

func (p *Profile) cleanText() {
	p.Package, p.Name = cleanLine(p.Package), cleanLine(p.Name)
	for i, f := range p.Functions {
		p.Functions[i].Name, p.Functions[i].File = cleanLine(f.Name), cleanLine(f.File)
	}
	for _, stack := range p.Stacks {
		for i, frame := range stack.Frames {
			stack.Frames[i] = cleanLine(frame)
		}
	}
}
