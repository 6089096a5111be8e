package server

import (
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

// voteOnAHugeRegression stores a report in which 2,000 benchmarks are slower, and returns the means to attach its profiles.
func (f *fixture) voteOnAHugeRegression(id int64) (attach func()) {
	r, attempt := slowerReport(2000), f.claim(id)
	for i := range r.Benchmarks {
		r.Benchmarks[i].Verdict = r.Benchmarks[0].Verdict
	}
	testbed.Check(f.t, f.store.FinishBeforeProfiles(f.t.Context(), attempt, r))
	return func() { testbed.Check(f.t, f.store.AttachProfiles(f.t.Context(), attempt, r)) }
}

func TestThePageShowsTheVoteBeforeTheProfiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.announceRunner()
	c := f.submitAs(f.admin, docsPatch("a.patch"))
	r, attempt := slowerReport(1), f.claim(c.ID)
	testbed.Check(t, f.store.FinishBeforeProfiles(t.Context(), attempt, r))
	f.page(c.Path()).want(t, 200, "The vote is final").want(t, 200, `name="live"`).lacks(t, "tiny.sum")
	f.page("/runners").want(t, 200, c.Path())
	if early, err := f.admin.Wait(t.Context(), c.ID, false, func(model.Comparison, error) {}); err != nil || !early.Profiling || early.Report.Vote != r.Vote {
		t.Errorf("waiting for the vote gives %+v, %v", early, err)
	}

	whole, err := f.admin.Wait(t.Context(), c.ID, true, func(model.Comparison, error) { testbed.Check(t, f.store.AttachProfiles(t.Context(), attempt, r)) })
	if err != nil || len(whole.Report.Profiles) != 1 {
		t.Errorf("waiting for the profiles gives %+v, %v", whole, err)
	}
	f.page(c.Path()).want(t, 200, "tiny.sum").lacks(t, `name="live"`)
	f.page("/runners").want(t, 200, "idle")
}

// The fakes refuse a comment over their tracker's limit.
func TestAHugeReportIsPostedAtTheVoteAndGainsItsProfile(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		commit := f.push("one")
		f.wantComparisons("queued")
		attach := f.voteOnAHugeRegression(1)
		for _, text := range []string{"-1 overall", "Sum0/n=10", "more rows", "/comparisons/1)"} {
			f.wantComments("7", text)
		}
		attach()
		f.wantComments("7", "tiny.sum")
		f.wantStatuses(commit, "pending", "failure")
	})
}

func TestJiraGetsAHugeReportOnceItIsWhole(t *testing.T) {
	j := newFakeJira(t, model.Jira)
	j.attachAndPoll(fakeAttachment{"TINY-1", "TINY-1.001.patch", "text/plain", testbed.DocsPatch})
	j.wantComparisons("queued")
	attach := j.voteOnAHugeRegression(1)
	j.wantComments("TINY-1")
	attach()
	for _, text := range []string{"-1 overall", "more rows", "tiny.sum", "/comparisons/1"} {
		j.wantComments("TINY-1", text)
	}
}
