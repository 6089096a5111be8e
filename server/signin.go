package server

import (
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/web"
)

const (
	loginCookie   = "patchbench_login"
	loginLifetime = 30 * 24 * time.Hour
)

// setCookie removes the cookie if lifetime is negative.
func setCookie(c echo.Context, v *visit, name, value string, lifetime time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(v.baseURL, "https:"),
	})
}

// localPath keeps a redirect on this site.
func localPath(next string) string {
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) || strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	return next
}

// logIn gives the browser a login with the grant's rights, and sends it on to next.
func (s *Server) logIn(c echo.Context, v *visit, grant store.Grant, next string) error {
	grant.Kind, grant.ExpiresAt = store.LoginToken, new(time.Now().Add(loginLifetime))
	token, err := s.store.CreateToken(v.request.Context(), grant)
	if err != nil {
		return err
	}
	setCookie(c, v, loginCookie, token.Text, loginLifetime)
	return c.Redirect(http.StatusSeeOther, localPath(next))
}

func fullGrant(user model.User) store.Grant {
	return store.Grant{UserID: user.ID, Scope: model.ScopeAdmin}
}

func (s *Server) signInPage(next string) web.SignInPage {
	return web.SignInPage{Next: localPath(next), OIDC: s.config.OIDC.Issuer != ""}
}

func (s *Server) showSignIn(c echo.Context, _ *visit) error {
	return render(c, http.StatusOK, s.signInPage(c.QueryParam("next")))
}

func (s *Server) signInWithToken(c echo.Context, v *visit) error {
	holder, err := s.store.Authenticate(v.request.Context(), store.APIToken, strings.TrimSpace(v.request.PostFormValue("token")))
	if err != nil {
		page := s.signInPage(c.FormValue("next"))
		status, message := s.explain(err)
		page.Problem = message
		return render(c, status, page)
	}
	return s.logIn(c, v, store.Grant{UserID: holder.ID, Scope: holder.Scope, ProjectID: holder.ProjectID, ParentID: holder.TokenID}, c.FormValue("next"))
}

func (s *Server) signInWithLink(c echo.Context, v *visit) error {
	holder, err := s.store.Authenticate(v.request.Context(), store.LinkToken, c.Param("token"))
	switch {
	case errors.Is(err, model.ErrSignedOut) && v.caller.SignedIn():
		return c.Redirect(http.StatusSeeOther, localPath(c.QueryParam("next")))
	case errors.Is(err, model.ErrSignedOut):
		return model.Refuse(model.ErrNotFound, "this sign-in link has expired, or a newer one has replaced it")
	case err != nil:
		return err
	}
	return s.logIn(c, v, fullGrant(holder.User), c.QueryParam("next"))
}

func (s *Server) signOut(c echo.Context, v *visit) error {
	if cookie, err := c.Cookie(loginCookie); err == nil {
		ctx := v.request.Context()
		login, err := s.store.Authenticate(ctx, store.LoginToken, cookie.Value)
		if err == nil {
			err = s.store.RevokeToken(ctx, login.ID, login.TokenID)
		}
		if err != nil && !errors.Is(err, model.ErrSignedOut) {
			return err
		}
	}
	setCookie(c, v, loginCookie, "", -time.Second)
	return c.Redirect(http.StatusSeeOther, "/")
}

// showInvitation leaves the invitation unused, since mail and chat programs open links to preview them.
func (s *Server) showInvitation(c echo.Context, v *visit) error {
	return s.renderInvitation(c, v, nil)
}

func (s *Server) renderInvitation(c echo.Context, v *visit, failure error) error {
	invitation, err := s.store.Invitation(v.request.Context(), c.Param("token"))
	if err != nil {
		return err
	}
	status, message := s.formOutcome(failure)
	return render(c, status, web.InvitationPage{
		Invitation: invitation, Path: v.request.URL.Path, Caller: v.caller, Name: c.FormValue("name"), Problem: message,
	})
}

func (s *Server) acceptInvitation(c echo.Context, v *visit) error {
	name := strings.TrimSpace(c.FormValue("name"))
	if err := model.ValidateUserName(name); err != nil && !v.caller.SignedIn() {
		return s.renderInvitation(c, v, err)
	}
	user, err := s.store.AcceptInvitation(v.request.Context(), c.Param("token"), v.caller, name)
	switch {
	case err != nil:
		return s.renderInvitation(c, v, err)
	case v.caller.SignedIn():
		return c.Redirect(http.StatusSeeOther, "/")
	}
	return s.logIn(c, v, fullGrant(user), "/")
}
