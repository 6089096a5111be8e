package server

import (
	"fmt"
	"sync"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

func TestTheSameChangeGetsTheSameComparison(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	want := func(p model.Proposal, id int64) {
		if c, err := f.admin.SubmitOnce(t.Context(), "tiny", p); err != nil || c.ID != id {
			t.Errorf("got comparison %d (%v), want %d", c.ID, err, id)
		}
	}
	var together sync.WaitGroup
	for range 4 {
		together.Go(func() { want(docsPatch("a.patch"), 1) })
	}
	together.Wait()
	testbed.Check(t, f.admin.Cancel(t.Context(), 1))
	want(docsPatch("a.patch"), 2)
	f.finish(2)
	want(docsPatch("a.patch"), 2)
	f.repo.Commit("Move the base", map[string]string{"more.txt": ""})
	want(docsPatch("a.patch"), 3)
}

func TestAPatchSentAgainAfterAnotherIsCurrent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i, name := range []string{"KEY-1.001.patch", "KEY-1.002.patch", "KEY-1.001.patch"} {
		c, err := f.admin.SubmitOnce(t.Context(), "tiny", docsPatch(name))
		if want := int64(i + 1); err != nil || c.ID != want {
			t.Fatalf("%s: got comparison %d (%v), want %d", name, c.ID, err, want)
		}
		f.finish(c.ID)
	}
}

func TestRerunOfAReplacedRevisionIsNotTheLatest(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.finish(f.submitAs(f.admin, model.Proposal{Patch: []byte(testbed.StalePatch), PatchName: "KEY-1.001.patch"}).ID)
	f.finish(f.submitAs(f.admin, docsPatch("KEY-1.002.patch")).ID)
	for _, c := range []struct{ rerun, latest int64 }{{1, 2}, {2, 4}, {2, 5}} {
		again, err := f.admin.Rerun(t.Context(), c.rerun)
		testbed.Check(t, err)
		f.finish(again.ID)
		f.send("GET", "/projects/tiny/issues/KEY-1", f.admin.Token, "").want(t, 200, fmt.Sprintf(`The latest is <a href="/comparisons/%d">`, c.latest)).want(t, 200, "revision 2")
	}
}
