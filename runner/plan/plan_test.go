package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
)

var (
	base, candidate = Own[report.BaseSide], Own[report.CandidateSide]
	patchedCode     = Version{Code: report.CandidateSide, Tests: report.BaseSide}
	baseCode        = Version{Code: report.BaseSide, Tests: report.CandidateSide}
	mixed           = Matchups{Matchup{base, patchedCode}, Matchup{baseCode, candidate}, Matchup{candidate, candidate}}
)

// outcomes says what becomes of the one benchmark on each version. A version that it leaves out does not build.
type outcomes map[Version]verdict.Verdict

const runs verdict.Verdict = ""

func (o outcomes) List(v Version, top TopLevel) (harness.Listing, error) {
	if trouble, builds := o[v]; builds {
		return harness.Listing{{Name: top.Name, Trouble: trouble}}, nil
	}
	return nil, nil
}

func (o outcomes) Builds(v Version, _ TopLevel) (bool, string, error) {
	_, builds := o[v]
	return builds, "", nil
}

func (outcomes) Identical(m Matchup, _ Package) (bool, error) { return m[0] == m[1], nil }

func (outcomes) WhyBaseIsBroken(Package) string { return "" }

func describe(p *Plan) string {
	var parts []string
	for _, s := range p.Suites {
		tests := map[Matchup]string{mixed.BaseTests: "the base's tests", mixed.CandidateTests: "the patch's tests", Own: "own tests", {candidate, candidate}: "the candidate"}
		for _, b := range s.Benchmarks {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s with %s %s", b.RowName(), tests[s.Matchup], b.Outcome)))
		}
	}
	for _, row := range p.Untimed {
		parts = append(parts, fmt.Sprintf("%s %s, cleared %t", row.Name, row.Verdict, row.Cleared))
	}
	return strings.Join(parts, "; ")
}

func TestMake(t *testing.T) {
	both, everywhere := [2]bool{true, true}, outcomes{base: runs, candidate: runs, patchedCode: runs, baseCode: runs}
	for name, c := range map[string]struct {
		declared Declared
		facts    outcomes
		want     string
	}{
		"kept":                          {Declared{On: both}, everywhere, "X with the base's tests"},
		"proved alike":                  {Declared{On: both, Same: true}, nil, "X identical, cleared true"},
		"edited":                        {Declared{On: both, Edited: true}, everywhere, "X with the base's tests; X#edited with the patch's tests"},
		"the base's no longer builds":   {Declared{On: both, Edited: true}, outcomes{base: runs, candidate: runs, baseCode: runs}, "X with the patch's tests"},
		"neither builds with the other": {Declared{On: both, Edited: true}, outcomes{base: runs, candidate: runs}, "X with own tests unrated"},
		"the same, but unedited":        {Declared{On: both}, outcomes{base: runs, candidate: runs}, "X with own tests"},
		"new":                           {Declared{On: [2]bool{false, true}}, outcomes{candidate: runs, baseCode: runs}, "X with the patch's tests"},
		"new, for a new API":            {Declared{On: [2]bool{false, true}}, outcomes{candidate: runs}, "X with the candidate added"},
		"new, in a program that fails":  {Declared{On: [2]bool{false, true}}, outcomes{base: verdict.Failed, candidate: verdict.Failed}, "X skipped, cleared false"},
		"removed":                       {Declared{On: [2]bool{true, false}}, outcomes{base: runs, patchedCode: runs}, "X with the base's tests removed"},
		"removed with its API":          {Declared{On: [2]bool{true, false}}, outcomes{base: runs}, "X removed, cleared false"},
		"skipped by the patch":          {Declared{On: both}, outcomes{base: runs, candidate: verdict.Skipped, patchedCode: runs}, "X with the base's tests skipped"},
		"broken by the patch":           {Declared{On: both}, outcomes{base: runs, candidate: verdict.Failed}, "X failed, cleared false"},
		"broken all along":              {Declared{On: both}, outcomes{base: verdict.Failed, candidate: verdict.Failed}, "X skipped, cleared false"},
		"that, and out of reach":        {Declared{On: both, Unreached: true}, outcomes{base: verdict.Failed, candidate: verdict.Failed}, "X skipped, cleared true"},
	} {
		c.declared.Name = "BenchmarkX"
		p, err := Make([]Declared{c.declared}, mixed, c.facts)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(p); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		var opened *Plan
		stored, _ := json.Marshal(p)
		if err := json.Unmarshal(stored, &opened); err != nil || !reflect.DeepEqual(opened, p) {
			t.Errorf("%s: stored, it becomes %+v (%v)", name, opened, err)
		}
	}
}
