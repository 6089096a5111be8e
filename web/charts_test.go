package web

import (
	"math"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

func TestHistoryLevelsFollowChangesAndNotTheMachine(t *testing.T) {
	point := func(value float64, change *float64, v verdict.Verdict) *model.HistoryPoint {
		return &model.HistoryPoint{Value: &value, Change: change, Verdict: v}
	}
	for name, test := range map[string]struct {
		points []*model.HistoryPoint
		want   []float64
	}{
		"a slow day, a gap and a real step": {
			[]*model.HistoryPoint{point(10, new(0.01), verdict.Same), point(14, new(0.0), verdict.Same), nil, {Verdict: verdict.Identical}, point(12, new(0.2), verdict.Worse)},
			[]float64{10, 10, 10, 10, 10, 12},
		},
		"a rise from zero": {[]*model.HistoryPoint{point(0, new(0.0), verdict.Same), point(2, nil, verdict.Worse), nil}, []float64{0, 0, 2, 2}},
		"a fall to zero":   {[]*model.HistoryPoint{point(3, new(0.0), verdict.Same), point(0, new(-1.0), verdict.Better)}, []float64{3, 3, 0}},
	} {
		got := (&series{points: test.points}).levels()
		if !slices.EqualFunc(got, test.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestFlameGraphShowsRemovedAndAddedCode(t *testing.T) {
	view := profileView{Profile: report.Profile{
		Unit:      verdict.UnitBytes,
		Functions: []report.FunctionCost{{Name: "added", Candidate: 50, Touched: true}},
		Stacks: []report.Stack{
			{Frames: []string{"harness", "work", "example.com/removed[go.shape.[]example.com/m.T]"}, Base: 30},
			{Frames: []string{"harness", "work", "added"}, Candidate: 50},
			{Frames: []string{"harness", "work", "steady"}, Base: 10, Candidate: 10},
		},
	}}
	got := view.Flame().Frames
	for i := range got {
		got[i].Tip = ""
	}
	want := []frame{
		{X: 0, Width: 100, Y: 0, Class: "worse shade1", Label: "▲ work"},
		{X: 0, Width: 50, Y: frameHeight, Class: "touched worse shade3", Label: "▲ added"},
		{X: 50, Width: 30, Y: frameHeight, Class: "better shade2", Label: "▼ removed"},
		{X: 80, Width: 20, Y: frameHeight, Label: "steady"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
