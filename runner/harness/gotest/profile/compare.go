package profile

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/patchbench/patchbench/internal/report"
)

const maxFunctions, maxStacks, maxFrames = 20, 400, 64

// Compare sets two profiles of a row side by side, each scaled to the row's cost per operation.
func Compare(row report.Row, taken [2]Taken, sources *Sources) report.Profile {
	functions, stacks := map[string]*report.FunctionCost{}, map[string]*report.Stack{}
	for side, perOp := range []*float64{row.Base, row.Candidate} {
		samples, total := samplesOf(taken[side].parsed)
		for _, s := range samples {
			owner := sources.owner(report.Side(side), s.frames)
			if functions[owner.Name] == nil {
				functions[owner.Name] = &owner
			}
			// A function may cause the change by calling more, at no cost of its own.
			for _, function := range s.frames {
				if f, _ := sources.describe(report.Side(side), function); f.Touched && functions[f.Name] == nil {
					functions[f.Name] = &f
				}
			}
			names := s.names()
			key := strings.Join(names, "\n")
			if stacks[key] == nil {
				stacks[key] = &report.Stack{Frames: names}
			}
			f, stack, cost := functions[owner.Name], stacks[key], *perOp*s.value/total
			if report.Side(side) == report.BaseSide {
				f.Base, stack.Base = f.Base+cost, stack.Base+cost
			} else {
				f.Candidate, stack.Candidate = f.Candidate+cost, stack.Candidate+cost
			}
		}
	}
	// What moved the way that the whole did explains it. The rest made up for some of it.
	direction := math.Copysign(1, *row.Candidate-*row.Base)
	movers := largest(functions, maxFunctions, func(f *report.FunctionCost) float64 { return math.Abs(f.Candidate - f.Base) })
	if first := slices.IndexFunc(movers, func(f report.FunctionCost) bool { return (f.Candidate-f.Base)*direction > 0 }); first > 0 {
		movers = slices.Concat(movers[first:first+1], movers[:first], movers[first+1:])
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		listed := slices.ContainsFunc(movers, func(f report.FunctionCost) bool { return f.Name == name })
		if functions[name].Touched && !listed && len(movers) < 2*maxFunctions {
			movers = append(movers, *functions[name])
		}
	}
	return report.Profile{
		Package: row.Package, Name: row.Name, Unit: row.Unit, Files: [2][]byte{taken[0].file, taken[1].file}, Functions: movers,
		Stacks: largest(stacks, maxStacks, func(s *report.Stack) float64 { return s.Base + s.Candidate }),
	}
}

func largest[T any](items map[string]*T, most int, size func(*T) float64) []T {
	keys := slices.Sorted(maps.Keys(items))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(size(items[b]), size(items[a])) })
	kept := []T{}
	for _, key := range keys[:min(len(keys), most)] {
		if size(items[key]) > 0 {
			kept = append(kept, *items[key])
		}
	}
	return kept
}

// sample is a call stack, innermost function first, and its weight.
type sample struct {
	frames []*profile.Function
	value  float64
}

// names lists the functions outermost first, without the testing package's own.
func (s sample) names() []string {
	var names []string
	for _, function := range slices.Backward(s.frames) {
		if len(names) > 0 || !strings.HasPrefix(function.Name, "testing.") {
			names = append(names, function.Name)
		}
	}
	return names[:min(len(names), maxFrames)]
}

// samplesOf reads processor time or allocated bytes, whichever the profile has, less the profiler's own.
func samplesOf(p *profile.Profile) (samples []sample, total float64) {
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == "cpu" || t.Type == "alloc_space" })
	for _, raw := range p.Sample {
		var s sample
		for _, location := range raw.Location {
			for _, line := range location.Line {
				s.frames = append(s.frames, line.Function)
			}
		}
		isProfiler := func(f *profile.Function) bool { return f == nil || strings.HasPrefix(f.Name, "runtime/pprof.") }
		if column >= 0 && raw.Value[column] > 0 && !slices.ContainsFunc(s.frames, isProfiler) && len(s.names()) > 0 {
			s.value = float64(raw.Value[column])
			samples, total = append(samples, s), total+s.value
		}
	}
	return samples, total
}
