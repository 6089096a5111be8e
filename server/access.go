package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
)

// A visit is what is known about a request once its rule has let it in.
type visit struct {
	request    *http.Request
	baseURL    string
	caller     model.Caller
	project    model.Project    // if the route names one, or a comparison
	comparison model.Comparison // if the route names one
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok {
		return v
	}
	return &visit{}
}

// A rule says who may use a route.
type rule struct {
	check     func(s *Server, c echo.Context, v *visit) error
	anonymous bool // whoever calls is not even looked up
	upload    bool // the body may hold a patch or a pack
}

func (r rule) withUpload() rule {
	r.upload = true
	return r
}

var errSignedOut = model.Refuse(model.ErrSignedOut, "sign in, or send a token as `Authorization: Bearer TOKEN`")

var (
	anyone   = rule{check: func(*Server, echo.Context, *visit) error { return nil }}
	noLookup = rule{check: anyone.check, anonymous: true}
	signedIn = callerMust(func(model.Caller) bool { return true }, "")
	// accountOwner keeps a limited token from making a wider one.
	accountOwner = callerMust(model.Caller.Unrestricted, "this needs a token with the admin scope and no project")
	siteAdmin    = callerMust(model.Caller.SiteAdmin, "this is for site administrators, with a token of the admin scope")
	siteMonitor  = callerMust(func(c model.Caller) bool { return c.Admin && c.ProjectID == 0 }, "this is for site administrators")

	comparisonReader = rule{check: (*Server).loadComparison}
	comparisonOwner  = rule{check: func(s *Server, c echo.Context, v *visit) error {
		if err := s.loadComparison(c, v); err != nil || v.caller.MayControl(v.project, v.comparison) {
			return err
		}
		return refusalFor(v.caller, model.ErrForbidden, "only its submitter or a reviewer may do this, with a token that can write")
	}}
	comparisonReviewer = rule{check: func(s *Server, c echo.Context, v *visit) error {
		if err := s.loadComparison(c, v); err != nil || v.caller.RoleIn(v.project).Includes(model.Reviewer) {
			return err
		}
		return refusalFor(v.caller, model.ErrForbidden, "this is for the project's reviewers, with a token that can write")
	}}
	jobHolder = rule{anonymous: true, check: func(s *Server, c echo.Context, v *visit) (err error) {
		if v.comparison, err = s.store.ComparisonByJobToken(c.Request().Context(), c.Param("token")); err == nil {
			v.project, err = s.store.Project(c.Request().Context(), v.comparison.Project)
		}
		return err
	}}
)

func callerMust(allowed func(model.Caller) bool, otherwise string) rule {
	return rule{check: func(_ *Server, _ echo.Context, v *visit) error {
		if v.caller.SignedIn() && allowed(v.caller) {
			return nil
		}
		return refusalFor(v.caller, model.ErrForbidden, "%s", otherwise)
	}}
}

// inProject asks for a role in the project that the route names.
func inProject(role model.Role) rule {
	return rule{check: func(s *Server, c echo.Context, v *visit) (err error) {
		v.project, err = s.projectFor(c.Request().Context(), v.caller, c.Param("name"), role)
		return err
	}}
}

// projectFor answers alike for a project that is hidden and one that does not exist.
func (s *Server) projectFor(ctx context.Context, caller model.Caller, name string, role model.Role) (model.Project, error) {
	project, err := s.store.Project(ctx, name)
	switch {
	case errors.Is(err, model.ErrNotFound), err == nil && caller.RoleIn(project) == model.NoRole:
		err = refusalFor(caller, model.ErrNotFound, "there is no project named %s, or you are not a member of it", name)
	case err == nil && !caller.RoleIn(project).Includes(role):
		err = refusalFor(caller, model.ErrForbidden, "this needs the %s role in project %s, and a token whose scope allows it", role, name)
	}
	return project, err
}

func (s *Server) loadComparison(c echo.Context, v *visit) (err error) {
	ctx := c.Request().Context()
	id, _ := strconv.ParseInt(c.Param("id"), 10, 64) // no comparison has id 0
	if v.comparison, err = s.store.Comparison(ctx, id); err == nil {
		v.project, err = s.projectFor(ctx, v.caller, v.comparison.Project, model.Reader)
	}
	if errors.Is(err, model.ErrNotFound) {
		return refusalFor(v.caller, model.ErrNotFound, "there is no comparison %s, or you are not a member of its project", c.Param("id"))
	}
	return err
}

// refusalFor asks an anonymous caller to sign in, whatever the reason.
func refusalFor(caller model.Caller, category error, format string, args ...any) error {
	if !caller.SignedIn() {
		return errSignedOut
	}
	return model.Refuse(category, format, args...)
}

// ruleFor lets nobody into a route that was registered without a rule.
func (s *Server) ruleFor(c echo.Context) rule {
	if r, ok := s.rules[c.Request().Method+" "+c.Path()]; ok {
		return r
	}
	return rule{check: func(*Server, echo.Context, *visit) error {
		return model.Refuse(model.ErrNotFound, "there is nothing at this address")
	}}
}

func (s *Server) authorize(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		v := &visit{baseURL: cmp.Or(s.config.URL, c.Scheme()+"://"+c.Request().Host)}
		v.request = c.Request().WithContext(context.WithValue(c.Request().Context(), visitKey{}, v))
		c.SetRequest(v.request)
		defer func() {
			// net/http cleans up only after the request that it made itself.
			if form := v.request.MultipartForm; form != nil {
				_ = form.RemoveAll()
			}
		}()
		rule := s.ruleFor(c)
		if !rule.anonymous {
			if v.caller, err = s.identify(v.request); err != nil {
				return err
			}
		}
		if err := rule.check(s, c, v); err != nil {
			return err
		}
		return next(c)
	}
}

// identify refuses a bad token, and takes a stale cookie for no cookie.
func (s *Server) identify(r *http.Request) (model.Caller, error) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.store.Authenticate(r.Context(), store.APIToken, strings.TrimSpace(token))
	}
	if cookie, err := r.Cookie(loginCookie); err == nil {
		if caller, err := s.store.Authenticate(r.Context(), store.LoginToken, cookie.Value); !errors.Is(err, model.ErrSignedOut) {
			return caller, err
		}
	}
	return model.Caller{}, nil
}
