package web

import (
	"fmt"
	"math"
	"slices"
)

// The drawing area, inside the view box of the "plot" template.
const plotLeft, plotRight, plotTop, plotBottom = 62, 342, 12, 142

// A plot is a small chart, in the coordinates of its view box.
type plot struct {
	Title, Subtitle string
	XTicks, YTicks  []tick
	Lines           []line
	Marks           []mark
}

type tick struct {
	At    float64
	Label string
}

// A line is a path. Its class, like a mark's, names a style.
type line struct{ Class, Path string }

// A mark is a dot or, if it has one, a glyph.
type mark struct {
	X, Y                    float64
	Class, Glyph, Tip, Link string
}

// to extends the line to a point.
func (l *line) to(x, y float64) {
	command := "L"
	if l.Path == "" {
		command = "M"
	}
	l.Path += fmt.Sprintf("%s%g %g", command, x, y)
}

// An axis maps values to coordinates.
type axis struct {
	low, high, from, to float64
	logarithmic         bool
}

func (a axis) at(value float64) float64 {
	share := (value - a.low) / (a.high - a.low)
	if a.logarithmic {
		share = math.Log(value/a.low) / math.Log(a.high/a.low)
	}
	if math.IsNaN(share) { // a single value
		share = 0.5
	}
	return math.Round((a.from+share*(a.to-a.from))*10) / 10
}

// across spaces out count things from left to right.
func across(count int) axis { return axis{0, float64(count - 1), plotLeft + 8, plotRight - 8, false} }

// addValueAxis fits the vertical axis to the values, of which there must be one.
// It spans at least a tenth of their size, so that noise looks as small as it is.
func (p *plot) addValueAxis(values []float64, unit string) axis {
	a := axis{low: slices.Min(values), high: slices.Max(values), from: plotBottom, to: plotTop}
	a.logarithmic = a.low > 0 && a.high > 4*a.low
	if lacking := a.high/10 - (a.high - a.low); lacking > 0 {
		a.low, a.high = a.low-lacking/2, a.high+lacking/2
	}
	middle := (a.low + a.high) / 2
	if a.logarithmic {
		p.Subtitle += ", log scale"
		middle = math.Sqrt(a.low) * math.Sqrt(a.high)
	}
	for _, value := range slices.Compact([]float64{a.low, middle, a.high}) {
		p.YTicks = append(p.YTicks, tick{a.at(value), amount(value, unit)})
	}
	return a
}
