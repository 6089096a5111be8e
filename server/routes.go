package server

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/server/mirror"
	"github.com/patchbench/patchbench/web"
)

// jobsPrefix is followed by a job's token. The go command sends no credentials
// over plain HTTP, so the token has to be part of the path.
const jobsPrefix = "/jobs/"

// addRoutes registers everything but the API.
func (s *Server) addRoutes() {
	const get, post = http.MethodGet, http.MethodPost
	s.route(get, "/healthz", noLookup, s.health)
	s.route(get, "/metrics", siteMonitor, plain(s.metrics.handler()))
	s.route(get, "/static/:file", noLookup, plain(web.Static()))

	s.route(get, "/", anyone, s.showList)
	s.route(get, "/new", signedIn, s.showSubmitForm)
	s.route(post, "/new", signedIn.withUpload(), s.postSubmitForm)
	s.route(get, "/comparisons/:id", comparisonReader, s.showComparison)
	s.route(get, "/comparisons/:id/logs/:subsystem", comparisonReader, s.showLog)
	s.route(get, "/comparisons/:id/files/:file", comparisonReader, s.download)
	s.route(post, "/comparisons/:id/cancel", comparisonOwner, redirectAfter(s.cancel))
	s.route(post, "/comparisons/:id/rerun", comparisonOwner, redirectAfter(s.rerun))
	s.route(get, "/comparisons/:id/rows/:row", comparisonReader, s.showRow)
	s.route(get, "/comparisons/:id/patch", comparisonReader, s.showPatch)
	s.route(get, "/comparisons/:id/thread", comparisonReader, s.showThread)
	s.route(post, "/comparisons/:id/reviews", comparisonReviewer, s.postReview)
	s.route(get, "/runners", signedIn, s.showRunners)

	s.route(get, "/new-project", siteAdmin, s.showProjectForm)
	s.route(post, "/new-project", siteAdmin, s.postNewProject)
	s.route(get, "/projects/:name", inProject(model.Reader), s.showList)
	s.route(get, "/projects/:name/issues/*", inProject(model.Reader), s.showIssue)
	s.route(get, "/projects/:name/history", inProject(model.Reader), s.showHistory)
	s.route(get, "/projects/:name/badge.svg", inProject(model.Reader), s.showBadge)
	s.route(get, "/projects/:name/settings", inProject(model.Admin), s.showProjectForm)
	s.route(post, "/projects/:name/settings", inProject(model.Admin), s.postSettings)
	s.route(post, "/projects/:name/members", inProject(model.Admin), s.postMember)
	s.route(post, "/projects/:name/invitations", inProject(model.Admin), s.postInvitation)
	s.route(post, "/projects/:name/invitations/:invitation/withdraw", inProject(model.Admin), s.postWithdrawal)
	s.route(get, "/projects/:name/trackers", inProject(model.Reader), s.showTrackers)
	s.route(post, "/projects/:name/trackers", inProject(model.Reviewer), s.postThreadCommand)
	s.route(post, "/hooks/:name/:kind", noLookup, s.receiveWebhook)

	s.route(get, "/signin", anyone, s.showSignIn)
	s.route(post, "/signin", anyone, s.signInWithToken)
	s.route(get, "/signin/:token", anyone, s.signInWithLink)
	s.route(post, "/signout", anyone, s.signOut)
	s.route(get, "/oidc/start", anyone, s.startOIDC)
	s.route(get, "/oidc/callback", anyone, s.finishOIDC)
	s.route(get, "/invitations/:token", anyone, s.showInvitation)
	s.route(post, "/invitations/:token", anyone, s.acceptInvitation)
	s.route(get, "/tokens", accountOwner, s.showTokens)
	s.route(post, "/tokens", accountOwner, s.postToken)
	s.route(post, "/tokens/:token/revoke", accountOwner, s.postRevocation)

	s.route(get, jobsPrefix+":token/git/info/refs", jobHolder, s.serveCommits)
	s.route(post, jobsPrefix+":token/git/git-upload-pack", jobHolder.withUpload(), s.serveCommits)
	s.route(get, jobsPrefix+":token/modules/*", jobHolder, s.serveModule)
}

// A handler answers a request that its rule has let in.
type handler func(c echo.Context, v *visit) error

func (s *Server) route(method, path string, r rule, h handler) {
	s.rules[method+" "+path] = r
	s.echo.Add(method, path, func(c echo.Context) error { return h(c, visitOf(c.Request().Context())) })
}

func plain(h http.Handler) handler {
	return func(c echo.Context, _ *visit) error {
		h.ServeHTTP(c.Response(), c.Request())
		return nil
	}
}

func (s *Server) health(c echo.Context, v *visit) error {
	if err := s.store.Ping(v.request.Context()); err != nil {
		return model.Refuse(model.ErrUnavailable, "the database does not answer")
	}
	return c.String(http.StatusOK, "ok\n")
}

// restoredMirror returns the project's mirror, with the commits of the visit's comparison in it.
func (s *Server) restoredMirror(ctx context.Context, v *visit) (*mirror.Mirror, error) {
	m, err := s.mirror(v.project)
	if err != nil {
		return nil, err
	}
	return m, m.Restore(ctx, v.comparison.Change, func() ([]byte, error) { return s.store.Content(ctx, v.comparison.ID) })
}

func (s *Server) serveCommits(c echo.Context, v *visit) error {
	m, err := s.restoredMirror(v.request.Context(), v)
	if err != nil {
		return err
	}
	if v.request.Method == http.MethodGet { // the first request of a fetch
		if err := m.FetchSubmodules(v.request.Context(), v.comparison.Change); err != nil {
			s.log.Warn("fetching submodules", "comparison", v.comparison.ID, "error", err)
		}
	}
	return m.ServeFetch(c.Response(), v.request)
}

func (s *Server) serveModule(c echo.Context, v *visit) error {
	m, err := s.mirror(v.project)
	if err != nil {
		return err
	}
	// From the decoded path: go escapes the "!" that marks a capital letter.
	return m.ServeModule(c.Response(), v.request, v.request.URL.Path[len(jobsPrefix+c.Param("token")+"/modules/"):])
}
