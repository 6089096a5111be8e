package server

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// slowerReport has benchmarks in three sizes and three units each. Every hundredth, from the first, takes 20% longer.
func slowerReport(benchmarks int) *report.Report {
	random := rand.New(rand.NewPCG(1, 2))
	r := &report.Report{Threshold: 0.05, Checks: []report.Check{{Vote: verdict.Pass, Subsystem: report.Patch, Comment: markup}}}
	for i := range benchmarks {
		size := []int{10, 100, 1000}[i%3]
		for _, unit := range []string{verdict.UnitTime, verdict.UnitBytes, verdict.UnitAllocs} {
			base, judgement := float64(size), verdict.Judgement{Verdict: verdict.Same, Change: random.Float64() / 100, P: random.Float64(), N: 12}
			if unit == verdict.UnitTime {
				base *= 1e-7 * (1 + random.Float64()/10)
				if i%100 == 0 {
					judgement.Verdict, judgement.Change = verdict.Worse, 0.2
				}
			}
			judgement.Low, judgement.High = judgement.Change-0.02, judgement.Change+0.02
			row := report.Row{
				Package: fmt.Sprint("example.com/tiny/p", i/60), Name: fmt.Sprintf("Sum%d/n=%d", i/3, size), Procs: 1, Unit: unit,
				Base: &base, Candidate: new(base * (1 + judgement.Change)), Better: verdict.LowerIsBetter, Method: report.SharedCore,
			}
			row.SetJudgement(judgement)
			for layout := range judgement.N {
				s, noise := &row.Samples, 1+random.Float64()/20
				s.Base, s.Candidate = append(s.Base, *row.Base*noise), append(s.Candidate, *row.Candidate*noise)
				s.Layouts, s.Iterations = append(s.Layouts, layout), append(s.Iterations, 1000)
			}
			r.Benchmarks = append(r.Benchmarks, row)
		}
	}
	r.Profiles = []report.Profile{{
		Package: r.Benchmarks[0].Package, Name: r.Benchmarks[0].Name, Unit: verdict.UnitTime, Files: [2][]byte{[]byte("base profile"), []byte("candidate profile")},
		Functions: []report.FunctionCost{{Name: "example.com/tiny.sum", Base: 5e-7, Candidate: 8e-7, Touched: true}, {Name: markup, Base: 5e-7, Candidate: 4e-7}},
		Stacks:    []report.Stack{{Frames: []string{"example.com/tiny.sum"}, Base: 5e-7, Candidate: 8e-7}, {Frames: []string{markup}, Base: 5e-7, Candidate: 4e-7}},
	}}
	r.AddBench(report.BenchOutcome{Log: "a log"})
	r.Conclude()
	return r
}

func (f *fixture) finishWith(id int64, r *report.Report) {
	f.t.Helper()
	testbed.Check(f.t, f.store.Finish(f.t.Context(), f.claim(id), r))
}

func (f *fixture) page(path string) response {
	f.t.Helper()
	return f.send("GET", path, f.admin.Token, "")
}

func (r response) lacks(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(r.body, text) {
		t.Errorf("the reply has %q", text)
	}
}

func TestEveryRowIsOnOnePageWithChangesFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	c := f.submitAs(f.admin, docsPatch("a.patch"))
	f.finishWith(c.ID, slowerReport(201))
	rowsOn := func(query string) []string {
		return regexp.MustCompile(`class="\w+" id="row-\d+"`).FindAllString(f.page(c.Path()+query).want(t, 200, "").body, -1)
	}
	all := slices.Concat(rowsOn(""), rowsOn("?page=2"), rowsOn("?page=3"))
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(all)))); len(all) != 603 || distinct != 603 {
		t.Errorf("the pages have %d rows, %d of them distinct, want 603", len(all), distinct)
	}
	if !slices.Contains(rowsOn(""), `class="worse" id="row-600"`) {
		t.Error("the last benchmark is slower, and not on the first page")
	}
	for query, want := range map[string]int{
		"?verdict=changed": 3, "?unit=B/op": 201, "?q=SUM66+n%3D1000": 3, "?q=none": 0, "?page=999": 3, "?page=-1&sort=%00": 300,
	} {
		if got := len(rowsOn(query)); got != want {
			t.Errorf("%s shows %d rows, want %d", query, got, want)
		}
	}
	f.page(c.Path()).want(t, 200, "Sum0/n=…")
	f.page(c.Path()+"/rows/603").want(t, 404, "no such row")
}

func TestRowsWithoutFigures(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	c := f.submitAs(f.admin, docsPatch("KEY-1.patch"))
	r := &report.Report{Vote: verdict.Fail, Threshold: 0.05, Profiles: []report.Profile{{Name: "A/n=0", Unit: verdict.UnitTime}}, Benchmarks: []report.Row{
		{Name: "A/n=0", Unit: verdict.UnitTime, Verdict: verdict.Added, Candidate: new(1.0), Samples: report.Samples{Candidate: []float64{1}}},
		{Name: "A/n=1", Unit: verdict.UnitTime, Verdict: verdict.Removed, Base: new(1.0)},
		{Name: "A/n=2", Unit: verdict.UnitTime, Verdict: verdict.Identical},
		{Name: "B", Unit: verdict.UnitTime, Verdict: verdict.Failed, Reason: "panics"},
		{Name: "C", Unit: verdict.UnitAllocs, Verdict: verdict.Worse, Base: new(0.0), Candidate: new(2.0), Samples: report.Samples{Base: []float64{0}, Candidate: []float64{2}}},
		{Name: "D", Unit: verdict.UnitAllocs, Verdict: verdict.Same, Base: new(0.0), Candidate: new(0.0), Samples: report.Samples{Base: []float64{0}, Candidate: []float64{0}}},
	}}
	f.finishWith(c.ID, r)
	paths := []string{"", "/thread"}
	for i := range r.Benchmarks {
		paths = append(paths, fmt.Sprint("/rows/", i))
	}
	for _, path := range paths {
		page := f.page(c.Path()+path).want(t, 200, "</html>")
		page.lacks(t, "NaN")
		page.lacks(t, "Inf")
	}
	f.send("POST", c.Path()+"/reviews", f.admin.Token, "stance=accept&comment=Fine").want(t, 409, "something that the patch breaks")
}

func TestProfilesExpireAndStayOutOfTheReport(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	c := f.submitAs(f.admin, docsPatch("it's $(a).patch"))
	f.finishWith(c.ID, slowerReport(1))
	file := c.Path() + "/files/candidate-1.pprof"
	f.page(c.Path()).want(t, 200, file).want(t, 200, `--patch &#39;./it&#39;\&#39;&#39;s $(a).patch&#39;`)
	f.page(file).want(t, 200, "candidate profile")
	if profile := f.get(c.ID).Report.Profiles[0]; profile.Files[0] != nil || len(profile.Stacks) != 2 {
		t.Errorf("the API gives %+v", profile)
	}
	testbed.Check(t, f.store.Expire(t.Context(), time.Microsecond))
	f.page(file).want(t, 404, "removed after a while")
	f.page(c.Path()).want(t, 200, "tiny.sum")
}

func TestPatchPageOfABranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.repo.Branch("work", map[string]string{"tiny.go": "package tiny\n// " + markup + "\n", "logo.bin": "\x00\x01", "z.txt": strings.Repeat("line\n", 6000)})
	c := f.submitAs(f.admin, model.Proposal{Head: "work"})
	f.page(c.Path()+"/patch").want(t, 200, "3 files").want(t, 200, "<td></td><td>2</td><td>&#43;</td><td>// &lt;img").want(t, 200, "only the start")
}

func TestAcceptanceLapsesWithTheNextRevision(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const issue = "team/repo#7 100%"
	submit := func(name string, r *report.Report) model.Comparison {
		proposal := docsPatch(name)
		proposal.Issue = issue
		c := f.submitAs(f.admin, proposal)
		f.finishWith(c.ID, r)
		return c
	}
	review := func(c model.Comparison, form string) response {
		return f.send("POST", c.Path()+"/reviews", f.admin.Token, form)
	}
	badge := "/projects/tiny/badge.svg?issue=" + url.QueryEscape(issue)
	first := submit("first.patch", slowerReport(1))
	review(first, "stance=-1").want(t, 400, "Write a comment")
	review(first, "stance=2&comment=My+draft").want(t, 400, "My draft</textarea>")
	thread, _, _ := strings.Cut(review(first, "stance=accept&comment=Worth+it").want(t, 303, "").header.Get("Location"), "#")
	f.page(thread).want(t, 200, "regression accepted").want(t, 200, "Worth it")
	f.page(badge).want(t, 200, "-1 accepted")
	if got := f.get(first.ID).Vote; got != verdict.Fail {
		t.Errorf("the measured vote became %s", got)
	}

	slowerStill := slowerReport(1)
	slowerStill.Benchmarks[0].Change = new(0.5)
	slowerStill.Benchmarks[0].Procs = 2 // measured by another method, and still the same row
	submit("second.patch", slowerStill)
	f.page(thread).want(t, 200, "acceptance lapsed").want(t, 200, "20.00%").want(t, 200, "50.00%").lacks(t, "regression accepted")
	if rows := strings.Count(f.page(thread).body, "<code>Sum0/n=10"); rows != 1 {
		t.Errorf("the thread has %d rows for one benchmark", rows)
	}
	f.page("/").want(t, 200, "acceptance lapsed")
	f.page("/?q=first").want(t, 200, "first.patch").lacks(t, "regression accepted")
	f.page(first.Path()).want(t, 200, "not the latest revision").want(t, 200, "acceptance lapsed")
	f.page(badge).want(t, 200, "-1 failing")
	review(first, "stance=accept&comment=Again").want(t, 409, "newer revision")
	f.page("/projects/tiny/issues/KEY-404").want(t, 404, "check its key")
}
