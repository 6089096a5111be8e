package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/secret"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/server/tracker"
)

// TrackerPath names one of a project's trackers.
type TrackerPath struct {
	ProjectPath
	Kind model.TrackerKind `path:"kind" enum:"github,gitlab,gitea,jira,jira-cloud"`
}

func (r apiRouter) addTrackers() {
	answer(r, endpoint{
		method: http.MethodGet, path: "/projects/{name}/trackers", id: "list-trackers", summary: "List a project's trackers", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, _ *ProjectPath) ([]model.Tracker, error) {
		return r.store.Trackers(ctx, v.project.ID)
	})

	// For site administrators, since it says what the server connects to.
	answer(r, endpoint{
		method: http.MethodPut, path: "/projects/{name}/trackers/{kind}", id: "connect-tracker",
		summary: "Connect a tracker, and get the webhook to enter there", rule: siteAdmin,
	}, func(ctx context.Context, v *visit, in *struct {
		TrackerPath
		Body model.TrackerRequest
	}) (model.Connection, error) {
		project, err := r.store.Project(ctx, in.Name)
		if err != nil {
			return model.Connection{}, err
		}
		return r.connectTracker(ctx, project, model.Tracker{Kind: in.Kind, ServerURL: v.baseURL}, in.Body)
	})

	act(r, endpoint{
		method: http.MethodDelete, path: "/projects/{name}/trackers/{kind}", id: "disconnect-tracker", summary: "Disconnect a tracker", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, in *TrackerPath) error {
		return r.store.DeleteTracker(ctx, v.project, in.Kind)
	})
}

var publicForges = map[model.TrackerKind]string{model.GitHub: "https://github.com", model.GitLab: "https://gitlab.com"}

// connectTracker completes t from the request and stores it, once the tracker has taken the token.
func (s *Server) connectTracker(ctx context.Context, project model.Project, t model.Tracker, request model.TrackerRequest) (c model.Connection, err error) {
	t.TrackerSettings = request.TrackerSettings
	t.URL = cmp.Or(strings.TrimRight(t.URL, "/"), publicForges[t.Kind])
	token := strings.TrimSpace(request.Token)
	if token == "" {
		return c, model.Refuse(model.ErrInvalid, "give the token of the account that is to comment")
	}
	if err := cmp.Or(t.Validate(t.Kind), model.ValidateLine("token", token, 4000)); err != nil {
		return c, err
	}
	client, err := tracker.New(t, token)
	if err == nil {
		t.Account, err = client.Check(ctx)
	}
	if err != nil {
		return c, model.Refuse(model.ErrInvalid, "cannot use %s: %v", t.URL, err)
	}
	present, err := s.store.Tracker(ctx, project.Name, t.Kind)
	if err != nil && !errors.Is(err, model.ErrNotFound) {
		return c, err
	}
	move := store.SameAddress
	if present.ID != 0 && (present.URL != t.URL || present.Repo != t.Repo) {
		if move, err = s.classifyMove(ctx, project, present, client); err != nil {
			return c, err
		}
	}
	if !t.Kind.IsJira() {
		kept, _ := s.config.Key.Open(present.WebhookSecret) // connecting again is how a lost key is mended
		c.Webhook = model.Webhook{URL: t.ServerURL + "/hooks/" + project.Name + "/" + string(t.Kind), Secret: cmp.Or(request.WebhookSecret, kept, secret.NewToken())}
	}
	t.Token, t.WebhookSecret = s.config.Key.Seal(token), s.config.Key.Seal(c.Secret)
	if c.Forgotten, err = s.store.SaveTracker(ctx, project.ID, t, move); err != nil || !t.Kind.IsJira() {
		return c, err
	}
	return c, s.store.RequestPoll(ctx)
}

// threadsToRecognise bounds the calls that connecting makes to a tracker.
const threadsToRecognise = 20

// classifyMove asks a tracker's new address for the threads of the old one. If they were
// kept for another repository, its requests of the same numbers would get their reports.
func (s *Server) classifyMove(ctx context.Context, project model.Project, old model.Tracker, client tracker.Client) (store.Move, error) {
	threads, err := s.store.LatestThreads(ctx, old.ID, threadsToRecognise)
	if err != nil || len(threads) == 0 { // a thread that was never read has nothing to give away
		return store.Renamed, err
	}
	for _, thread := range threads {
		if known, err := tracker.Recognises(ctx, client, thread, commentMarker(project, thread)); err != nil {
			return store.Renamed, model.Refuse(model.ErrUnavailable, "cannot tell whether the new address has %s, so nothing was changed: %v", thread.Issue(), err)
		} else if known {
			return store.Renamed, nil
		}
	}
	return store.Replaced, nil
}

// receiveWebhook only enqueues, since forges wait but a few seconds.
func (s *Server) receiveWebhook(c echo.Context, v *visit) error {
	ctx := v.request.Context()
	body, err := io.ReadAll(v.request.Body)
	if err != nil {
		return err
	}
	t, err := s.store.Tracker(ctx, c.Param("name"), model.TrackerKind(c.Param("kind")))
	if errors.Is(err, model.ErrNotFound) {
		return tracker.ErrUnsigned
	} else if err != nil {
		return err
	}
	webhookSecret, err := s.config.Key.Open(t.WebhookSecret)
	if err != nil {
		return err
	}
	event, err := tracker.ReadWebhook(t, webhookSecret, v.request.Header, body)
	if err != nil {
		return err
	}
	if event.Key == "" {
		return c.String(http.StatusOK, "ignored: this is no change or command in a request of "+t.Repo+"\n")
	}
	if err := s.store.RequestSync(ctx, t.ID, event.Key, event.Command); err != nil {
		return err
	}
	return c.String(http.StatusAccepted, "queued\n")
}
