package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

// A fakeForge is GitHub or GitLab with one request, number 7, on the fixture's repository.
type fakeForge struct {
	*fakeTracker
	kind   model.TrackerKind
	hook   model.Webhook
	author model.ForgeMember
	head   string
	closed bool
	// statuses holds each commit's states in the order in which they were set.
	statuses map[string][]string
}

func newFakeForge(t *testing.T, kind model.TrackerKind, author model.ForgeMember) *fakeForge {
	t.Parallel()
	f := &fakeForge{kind: kind, author: author, statuses: map[string][]string{}}
	if kind == model.GitHub {
		f.fakeTracker = newFakeTracker(t, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+trackerToken })
		f.routeGitHub()
	} else {
		f.fakeTracker = newFakeTracker(t, func(r *http.Request) bool { return r.Header.Get("Private-Token") == trackerToken })
		f.routeGitLab()
	}
	var err error
	f.hook, err = f.connect(kind, model.TrackerSettings{Repo: "team/tiny"}, trackerToken)
	testbed.Check(t, err)
	return f
}

func (f *fakeForge) reply(pattern string, body func() object) {
	f.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { answerJSON(w, http.StatusOK, body()) })
}

func (f *fakeForge) listComments(encode func(fakeComment) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number := max(queryNumber(r, "page"), 1)
		page, more := pageOf(f.commentsOn("7"), (number-1)*fakePageSize, encode)
		if more {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, f.address, r.URL.EscapedPath(), number+1))
			w.Header().Set("X-Next-Page", fmt.Sprint(number+1))
		}
		answerJSON(w, http.StatusOK, page)
	}
}

func (f *fakeForge) setStatus(maxDescription int, states ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, earlier := readJSON(r), f.statuses[r.PathValue("commit")]
		switch {
		case !slices.Contains(states, status["state"]) || utf8.RuneCountInString(status["description"]) > maxDescription ||
			status["context"]+status["name"] != "patchbench/tiny" || status["target_url"] == "":
			answerJSON(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
		case f.kind == model.GitLab && status["state"] == "pending" && len(earlier) > 0 && earlier[len(earlier)-1] == "pending":
			answerJSON(w, http.StatusBadRequest, object{"message": "Cannot transition status via :enqueue from :pending"})
		default:
			f.statuses[r.PathValue("commit")] = append(earlier, status["state"])
			answerJSON(w, http.StatusCreated, object{"id": 1})
		}
	}
}

func (f *fakeForge) state(open string) string {
	if f.closed {
		return "closed"
	}
	return open
}

func (f *fakeForge) routeGitHub() {
	const repo = "/api/v3/repos/team/tiny"
	encode := func(c fakeComment) object { return object{"id": c.id, "user": c.author, "body": c.body} }
	f.reply("GET /api/v3/user", func() object { return object{"id": bot.ID} })
	f.reply("GET "+repo, func() object { return object{"id": 9} })
	f.reply("GET "+repo+"/pulls/7", func() object {
		return object{"title": markup, "state": f.state("open"), "user": f.author, "head": object{"sha": f.head}, "base": object{"ref": "main"}}
	})
	f.reply("GET "+repo+"/collaborators/maintainer/permission", func() object { return object{"permission": "write"} })
	f.reply("GET "+repo+"/collaborators/stranger/permission", func() object { return object{"permission": "read"} })
	f.HandleFunc("GET "+repo+"/issues/7/comments", f.listComments(encode))
	f.HandleFunc("POST "+repo+"/issues/{key}/comments", f.writeComment(65536, http.StatusUnprocessableEntity, encode))
	f.HandleFunc("PATCH "+repo+"/issues/comments/{id}", f.writeComment(65536, http.StatusUnprocessableEntity, encode))
	f.HandleFunc("POST "+repo+"/statuses/{commit}", f.setStatus(140, "pending", "success", "failure", "error"))
}

func gitLabUser(m model.ForgeMember) object { return object{"id": m.ID, "username": m.Login} }

func (f *fakeForge) routeGitLab() {
	const project = "/api/v4/projects/team%2Ftiny"
	encode := func(c fakeComment) object { return object{"id": c.id, "author": gitLabUser(c.author), "body": c.body} }
	f.reply("GET /api/v4/user", func() object { return gitLabUser(bot) })
	f.reply("GET "+project, func() object { return object{"id": 9} })
	f.reply("GET "+project+"/merge_requests/7", func() object {
		return object{"title": markup, "state": f.state("opened"), "author": gitLabUser(f.author), "sha": f.head, "target_branch": "main"}
	})
	f.reply("GET "+project+"/members/all/2", func() object { return object{"access_level": 30} }) // others are not found
	f.HandleFunc("GET "+project+"/merge_requests/7/notes", f.listComments(encode))
	f.HandleFunc("POST "+project+"/merge_requests/{key}/notes", f.writeComment(1_000_000, http.StatusBadRequest, encode))
	f.HandleFunc("PUT "+project+"/merge_requests/7/notes/{id}", f.writeComment(1_000_000, http.StatusBadRequest, encode))
	f.HandleFunc("POST "+project+"/statuses/{commit}", f.setStatus(255, "pending", "running", "success", "failed", "canceled", "skipped"))
}

// webhook sends whichever of the two payloads is this forge's.
func (f *fakeForge) webhook(secret, event string, gitHub, gitLab object) response {
	f.t.Helper()
	gitHub["repository"], gitLab["project"] = object{"full_name": "team/tiny"}, object{"path_with_namespace": "team/tiny"}
	body, err := json.Marshal(map[model.TrackerKind]object{model.GitHub: gitHub, model.GitLab: gitLab}[f.kind])
	testbed.Check(f.t, err)
	headers := []string{"X-Gitlab-Token", secret}
	if f.kind == model.GitHub {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		headers = []string{"X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil))}
	}
	return f.send(http.MethodPost, f.hook.URL[len(f.url):], "", string(body), headers...)
}

func (f *fakeForge) announceWith(secret string) response {
	return f.webhook(secret, "pull_request", object{"action": "synchronize", "number": 7},
		object{"object_kind": "merge_request", "object_attributes": object{"id": 7007, "iid": 7, "action": "update"}})
}

func (f *fakeForge) announce() {
	f.t.Helper()
	f.announceWith(f.hook.Secret).want(f.t, http.StatusAccepted, "queued")
}

// commit makes a new head for the request, and does not announce it.
func (f *fakeForge) commit(readme string) string {
	commit := f.repo.Branch("work", map[string]string{"README.md": readme})
	f.repo.Git("update-ref", "refs/pull/7/head", commit)
	f.repo.Git("update-ref", "refs/merge-requests/7/head", commit)
	f.with(func() { f.head = commit })
	return commit
}

func (f *fakeForge) push(readme string) string {
	defer f.announce()
	return f.commit(readme)
}

func (f *fakeForge) say(id int64, who model.ForgeMember, text string) {
	f.webhook(f.hook.Secret, "issue_comment",
		object{"action": "created", "issue": object{"number": 7, "pull_request": object{}}, "comment": object{"id": id, "user": who, "body": text}},
		object{"object_kind": "note", "user": gitLabUser(who), "merge_request": object{"iid": 7}, "object_attributes": object{"id": id, "note": text}})
}

// wantStatuses takes GitHub's names for the states.
func (f *fakeForge) wantStatuses(commit string, want ...string) {
	f.t.Helper()
	f.settle()
	for i, state := range want {
		if other, differs := map[string]string{"failure": "failed", "error": "canceled"}[state]; differs && f.kind == model.GitLab {
			want[i] = other
		}
	}
	f.Lock()
	defer f.Unlock()
	if got := slices.Compact(slices.Clone(f.statuses[commit])); !slices.Equal(got, want) {
		f.t.Fatalf("commit %.7s has had the statuses %q, want %q", commit, got, want)
	}
}
