package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

func onEachForge(t *testing.T, author model.ForgeMember, test func(*testing.T, *fakeForge)) {
	t.Parallel()
	for _, kind := range []model.TrackerKind{model.GitHub, model.GitLab} {
		t.Run(string(kind), func(t *testing.T) { test(t, newFakeForge(t, kind, author)) })
	}
}

func (f *fakeForge) accept(id int64, reason string) {
	admin, err := f.store.BuiltInAdmin(f.t.Context())
	testbed.Check(f.t, err)
	testbed.Check(f.t, f.store.AddReview(f.t.Context(), admin.ID, model.Review{ComparisonID: id, Stance: "accept", Comment: reason}))
}

func TestARequestKeepsOneCommentAndOneStatus(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		first := f.push("one")
		f.announce()
		f.wantComparisons("queued")
		f.wantComments("7", "Measuring against main")
		f.finish(1)
		f.wantComments("7", "-1 overall")
		f.wantStatuses(first, "pending", "failure")

		f.accept(1, "Worth it, @everybody.\n/merge 🚀 "+strings.Repeat("long ", 100))
		f.wantComments("7", "accepted by admin: Worth it, ` @everybody. ` /merge")
		f.wantStatuses(first, "pending", "failure", "success")

		f.say(1, stranger, "/patchbench rerun")
		f.say(2, maintainer, "> /patchbench rerun")
		f.wantComparisons("done")
		f.say(3, maintainer, "/patchbench rerun")
		f.wantComparisons("done queued")
		f.finish(2)
		f.say(3, maintainer, "/patchbench rerun") // the same webhook again
		f.wantComparisons("done done")
		f.wantComments("7", "/comparisons/2)")

		_, err := f.admin.Rerun(t.Context(), 2)
		testbed.Check(t, err)
		f.wantComments("7", "/comparisons/3\n")
	})
}

func TestNewCommitsAndClosing(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		first := f.push("one")
		f.wantComparisons("queued")
		second := f.push("two")
		f.wantComparisons("canceled queued")
		f.wantStatuses(first, "pending", "error")

		// A report for the old commit, after that for the new one.
		_, err := f.admin.Rerun(t.Context(), 1)
		testbed.Check(t, err)
		f.finish(2)
		f.finish(3)
		f.accept(3, "Fine.")
		f.wantComments("7", "/comparisons/2)")
		f.wantStatuses(second, "pending", "failure")

		third := f.push("three")
		f.wantComparisons("canceled done done queued")
		for _, closed := range []bool{true, false} {
			f.with(func() { f.closed = closed })
			f.announce()
			f.settle()
		}
		f.wantComparisons("canceled done done canceled queued")
		f.wantStatuses(third, "pending", "error", "pending")
	})
}

func TestAStrangersCommitWaitsForApproval(t *testing.T) {
	onEachForge(t, stranger, func(t *testing.T, f *fakeForge) {
		first := f.push("one")
		f.wantComments("7", "/patchbench approve "+first)
		f.say(1, stranger, "/patchbench approve "+first)
		f.say(2, stranger, "/patchbench rerun")
		f.say(3, maintainer, "/patchbench approve "+first[:12])
		f.wantComparisons("")
		f.say(4, maintainer, "/patchbench approve "+first)
		f.wantComparisons("queued")
		f.wantStatuses(first, "pending")
		f.with(func() {
			if !strings.HasSuffix(f.statusLink, "/comparisons/1") {
				t.Errorf("after the approval, the status links to %s", f.statusLink)
			}
		})

		second := f.push("two")
		f.say(5, maintainer, "/patchbench approve "+first)
		f.wantComparisons("canceled")
		page := f.send(http.MethodGet, "/projects/tiny/trackers", f.admin.Token, "").want(t, http.StatusOK, second)
		if strings.Contains(page.body, markup) {
			t.Error("the request's title became markup")
		}
		f.send(http.MethodPost, "/projects/tiny/trackers", f.admin.Token, "thread=1&commit="+first).want(t, http.StatusConflict, "newer commit")

		// The ref moves on before the forge's API says so.
		f.repo.Git("update-ref", "refs/pull/7/head", first)
		f.repo.Git("update-ref", "refs/merge-requests/7/head", first)
		f.send(http.MethodPost, "/projects/tiny/trackers", f.admin.Token, "thread=1&commit="+second).want(t, http.StatusSeeOther, "")
		f.awaitOnPage("/projects/tiny/trackers", "and the tracker says "+second[:12])
		if n := testbed.Query[int](t, f.databaseURL, `SELECT count(*) FROM comparisons`); n != 1 {
			t.Fatalf("a commit other than the approved one was queued")
		}
		f.repo.Git("update-ref", "refs/pull/7/head", second)
		f.repo.Git("update-ref", "refs/merge-requests/7/head", second)
		f.wantComparisons("canceled queued")
	})
}

func TestInAForkAMemberAnswersOnlyForTheirOwnPushes(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		f.with(func() { f.forkOwner = maintainer })
		own := f.commit("one")
		f.announceFork(maintainer, own, true)
		f.wantComparisons("queued")
		f.wantStatuses(own, "pending")

		foreign := f.commit("two")
		f.announceFork(stranger, foreign, true)
		f.announceFork(maintainer, own, true) // late
		f.announceFork(maintainer, foreign, false)
		f.say(1, maintainer, "/patchbench rerun")
		f.wantComparisons("canceled")
		f.wantComments("7", "/patchbench approve "+foreign)

		f.with(func() { f.forkOwner = stranger })
		third := f.commit("three")
		f.announceFork(stranger, third, true)
		f.announceFork(maintainer, third, true)
		f.wantComparisons("canceled")
		f.say(2, maintainer, "/patchbench approve "+third)
		f.wantComparisons("canceled queued")
	})
}

func TestASecondRequestForACommitLeavesItsStatus(t *testing.T) {
	f := newFakeForge(t, model.GitHub, maintainer)
	commit := f.push("one")
	f.wantComparisons("queued")
	f.finish(1)
	f.settle()
	f.reply("GET /api/v3/repos/team/tiny/pulls/8", func() object {
		return object{"state": "open", "user": stranger, "head": object{"sha": commit}, "base": object{"ref": "main"}}
	})
	f.HandleFunc("GET /api/v3/repos/team/tiny/issues/8/comments", func(w http.ResponseWriter, _ *http.Request) { answerJSON(w, http.StatusOK, []object{}) })
	f.webhook(f.hook.Secret, "pull_request", object{"action": "opened", "number": 8}, object{})
	f.wantComments("8", "Waiting for a reviewer")
	f.wantStatuses(commit, "pending", "failure")
}

func (f *fakeTracker) awaitOnPage(path, text string) (page string) {
	f.t.Helper()
	testbed.Eventually(f.t, text, func() bool {
		page = f.send(http.MethodGet, path, f.admin.Token, "").body
		return strings.Contains(page, text)
	})
	return page
}

// loseNextComment takes the next new comment, and answers as a proxy that timed out would.
func (f *fakeTracker) loseNextComment() {
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost || strings.Contains(r.URL.Path, "/statuses/") {
			return false
		}
		f.intercept = nil
		f.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusGatewayTimeout)
		return true
	}
}

func TestALostReplyPostsNothingTwice(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		copied := fmt.Sprintf("<!-- patchbench project %d -->", f.project.ID)
		f.with(func() {
			for range 2 * fakePageSize {
				f.addComment("7", stranger, copied)
			}
			f.loseNextComment()
		})
		f.push("one")
		f.wantComments("7", "Measuring")
		f.with(func() {
			if f.comments[0].body != copied {
				t.Error("somebody else's comment was edited")
			}
			f.comments[len(f.comments)-1].thread = "" // deleted
		})
		f.finish(1)
		f.wantComments("7", "-1 overall")
	})
}

func TestRateLimitsAreHonoured(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		var until time.Time
		var refused int
		f.with(func() {
			f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				f.intercept, refused, until = nil, len(f.calls), time.Now().Add(2*time.Second).Truncate(time.Second)
				if f.kind == model.GitHub {
					w.Header().Set("X-RateLimit-Remaining", "0")
					w.Header().Set("X-RateLimit-Reset", fmt.Sprint(until.Unix()))
					answerJSON(w, http.StatusForbidden, object{"message": "API rate limit exceeded"})
				} else {
					w.Header().Set("Retry-After", "2")
					http.Error(w, "Retry later", http.StatusTooManyRequests)
				}
				return true
			}
		})
		f.push("one")
		f.awaitOnPage("/projects/tiny/trackers", "rate limit holds")
		f.announce() // another job must wait too
		f.wantComments("7", "Measuring")
		f.with(func() {
			if early := until.Sub(f.calls[refused]); early > 0 {
				t.Errorf("the next call came %v early", early)
			}
		})
	})
}

func TestAFailingDeliveryShowsAndCanBeSentAgain(t *testing.T) {
	f := newFakeForge(t, model.GitHub, maintainer)
	commit := f.push("one")
	f.wantComparisons("queued")
	f.with(func() {
		f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			answerJSON(w, http.StatusForbidden, object{"message": "Resource not accessible by " + trackerToken})
			return true
		}
	})
	f.finish(1)
	if page := f.awaitOnPage("/comparisons/1", "Resource not accessible"); strings.Contains(page, trackerToken) || !strings.Contains(page, "Send again") {
		t.Errorf("the page shows the token, or has no button:\n%s", page)
	}
	testbed.Check(t, testbed.Exec(t, f.databaseURL, `DELETE FROM deliveries.river_job`)) // as after the last attempt
	f.with(func() { f.intercept = nil })
	f.send(http.MethodPost, "/projects/tiny/trackers", f.admin.Token, "thread=1").want(t, http.StatusSeeOther, "")
	f.wantComments("7", "-1 overall")
	f.wantStatuses(commit, "pending", "failure")
	f.send(http.MethodGet, "/projects/tiny/trackers", f.admin.Token, "").want(t, http.StatusOK, "no delivery is failing")
}

func TestTrackerSecrets(t *testing.T) {
	onEachForge(t, maintainer, func(t *testing.T, f *fakeForge) {
		f.commit("one")
		for _, wrong := range []string{"", "another secret"} {
			f.announceWith(wrong).want(t, http.StatusForbidden, "secret is wrong")
		}
		f.wantComparisons("")
		_, err := f.connect(f.kind, model.TrackerSettings{Repo: "team/tiny"}, "expired")
		wantRefusal(t, err, http.StatusBadRequest, "Bad credentials")
		_, err = f.connect(f.kind, model.TrackerSettings{Repo: "team/other"}, trackerToken)
		wantRefusal(t, err, http.StatusBadRequest, "404")
		if again, err := f.connect(f.kind, model.TrackerSettings{Repo: "team/tiny"}, trackerToken); err != nil || again != f.hook {
			t.Errorf("connecting again gave %+v, %v, want the same webhook", again, err)
		}

		visible := f.send(http.MethodGet, "/api/v1/projects/tiny/trackers", f.admin.Token, "").want(t, http.StatusOK, "team/tiny").body +
			testbed.Query[string](t, f.databaseURL, `SELECT encode(token || webhook_secret, 'escape') FROM trackers`)
		if strings.Contains(visible, trackerToken) || strings.Contains(visible, f.hook.Secret) {
			t.Errorf("a secret is in the clear in %q", visible)
		}
		runnerURL, err := f.store.CreateRunnerRole(t.Context(), "runner_beside_"+string(f.kind), "password")
		testbed.Check(t, err)
		for _, table := range []string{"trackers", "threads", "deliveries.river_job"} {
			if err := testbed.Exec(t, runnerURL, `SELECT FROM `+table); err == nil || !strings.Contains(err.Error(), "permission denied") {
				t.Errorf("a runner that reads %s gets %v", table, err)
			}
		}

		testbed.Check(t, f.admin.Call(t.Context(), http.MethodDelete, "/projects/tiny/trackers/"+string(f.kind), nil, nil))
		f.announceWith(f.hook.Secret).want(t, http.StatusForbidden, "secret is wrong")
	})
}
