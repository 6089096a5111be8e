package web

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// A profileView is a profile with its addresses.
type profileView struct {
	report.Profile
	RowPath string
	Files   [2]string
}

func profilesOf(r Revision, rows []rowView) (views []profileView) {
	for i, profile := range r.Report.Profiles {
		view := profileView{Profile: profile}
		for side := range view.Files {
			view.Files[side] = r.Path() + "/files/" + model.ProfileFile(i, report.Side(side))
		}
		if row := slices.IndexFunc(rows, func(r rowView) bool { return view.explains(r) && r.Unit == profile.Unit }); row >= 0 {
			view.RowPath = rows[row].Path()
		}
		views = append(views, view)
	}
	return views
}

func (p profileView) explains(r rowView) bool { return r.Package == p.Package && r.Name == p.Name }

// Kind says what was profiled.
func (p profileView) Kind() string {
	if p.Unit == verdict.UnitTime {
		return "CPU"
	}
	return "allocations"
}

// A mover is a function with the length of its bar, in percent of the longest.
type mover struct {
	report.FunctionCost
	Change, Bar float64
}

func (p profileView) largestMove() (largest float64) {
	for _, f := range p.Functions {
		largest = max(largest, math.Abs(f.Candidate-f.Base))
	}
	return largest
}

// Movers lists the functions that moved most, less those that hardly did.
func (p profileView) Movers() (movers []mover) {
	const most, leastBar = 8, 2
	longest := p.largestMove()
	for i, f := range p.Functions {
		change := f.Candidate - f.Base
		if bar := math.Round(math.Abs(change) / longest * 100); bar >= leastBar && i < most || f.Touched && longest > 0 {
			movers = append(movers, mover{f, change, bar})
		}
	}
	return movers
}

// A flameGraph has the callers on top. A frame's width is its cost on both sides
// together, so that code which the patch removes shows as well as code that it adds.
type flameGraph struct {
	Frames []frame
	Height int
}

type frame struct {
	X, Width          float64 // percent
	Y                 int
	Class, Label, Tip string
}

const (
	frameHeight      = 20
	narrowestFrame   = 0.8 // percent
	narrowestLabel   = 2.5
	narrowestPackage = 25
	maxFlameDepth    = 24
)

type call struct {
	name            string
	base, candidate float64
	callees         []*call
}

func (c *call) callee(name string) *call {
	i := slices.IndexFunc(c.callees, func(callee *call) bool { return callee.name == name })
	if i < 0 {
		i, c.callees = len(c.callees), append(c.callees, &call{name: name})
	}
	return c.callees[i]
}

func (c *call) weight() float64 { return c.base + c.candidate }

// Flame lays out the differential flame graph.
func (p profileView) Flame() (g flameGraph) {
	root := &call{name: "all"}
	for _, stack := range p.Stacks {
		calls := []*call{root}
		for _, name := range stack.Frames[:min(len(stack.Frames), maxFlameDepth)] {
			calls = append(calls, calls[len(calls)-1].callee(name))
		}
		for _, c := range calls {
			c.base, c.candidate = c.base+stack.Base, c.candidate+stack.Candidate
		}
	}
	var place func(c *call, x float64, y int)
	place = func(c *call, x float64, y int) {
		width := c.weight() / root.weight() * 100
		if width < narrowestFrame {
			return
		}
		g.Frames, g.Height = append(g.Frames, p.frameOf(c, x, width, y)), max(g.Height, y+frameHeight)
		slices.SortStableFunc(c.callees, func(a, b *call) int { return cmp.Compare(b.weight(), a.weight()) })
		for _, callee := range c.callees {
			place(callee, x, y+frameHeight)
			x += callee.weight() / root.weight() * 100
		}
	}
	if root.weight() > 0 {
		place(root, 0, 0)
	}
	return g
}

func (p profileView) frameOf(c *call, x, width float64, y int) frame {
	f := frame{X: math.Round(x*100) / 100, Width: math.Round(width*100) / 100, Y: y, Label: path.Base(c.name)}
	if _, name, qualified := strings.Cut(f.Label, "."); qualified && width < narrowestPackage {
		f.Label = name
	}
	moved := report.FunctionCost{Base: c.base, Candidate: c.candidate}.Moved(p.Unit)
	f.Tip = fmt.Sprintf("%s\n%s → %s (%s)", c.name, amount(c.base, p.Unit), amount(c.candidate, p.Unit), moved)
	if slices.ContainsFunc(p.Functions, func(cost report.FunctionCost) bool { return cost.Touched && cost.Name == c.name }) {
		f.Class, f.Tip = "touched ", f.Tip+"\nThe patch touches it."
	}
	// Shaded by how much it moved beside the top function, so that the path to that stands out.
	change, shade := c.candidate-c.base, 0
	for _, step := range []float64{0.1, 0.4, 0.9} {
		if math.Abs(change) > step*p.largestMove() {
			shade++
		}
	}
	if shade > 0 {
		f.Class += fmt.Sprintf("%s shade%d", direction(change), shade)
		f.Label = arrow(change) + " " + f.Label
	}
	if width < narrowestLabel {
		f.Label = ""
	}
	return f
}

// direction is the class for a change in cost.
func direction(change float64) verdict.Verdict {
	if change > 0 {
		return verdict.Worse
	}
	return verdict.Better
}
