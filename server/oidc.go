package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/labstack/echo/v4"
	"golang.org/x/oauth2"

	"github.com/patchbench/patchbench/internal/model"
)

// oidcCookie ties the provider's answer to the browser that asked.
const oidcCookie = "patchbench_oidc"

// OIDCConfig names an OpenID Connect provider. Without an issuer there is none.
type OIDCConfig struct{ Issuer, ClientID, ClientSecret string }

// oidcClient asks the provider anew each time, so that its outage never stops the server from starting.
func (s *Server) oidcClient(v *visit) (context.Context, *oidc.Provider, *oauth2.Config, error) {
	config := s.config.OIDC
	ctx := oidc.ClientContext(v.request.Context(), &http.Client{Timeout: 20 * time.Second})
	if config.Issuer == "" {
		return ctx, nil, nil, model.Refuse(model.ErrNotFound, "this server has no single sign-on")
	}
	provider, err := oidc.NewProvider(ctx, config.Issuer)
	if err != nil {
		s.log.Error("reading the OIDC provider's configuration", "error", err)
		return ctx, nil, nil, model.Refuse(model.ErrUnavailable, "the sign-in provider does not answer as it should; the server's log has the cause")
	}
	return ctx, provider, &oauth2.Config{
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: v.baseURL + "/oidc/callback", Scopes: []string{oidc.ScopeOpenID, "profile", "email"},
	}, nil
}

func (s *Server) startOIDC(c echo.Context, v *visit) error {
	_, _, client, err := s.oidcClient(v)
	if err != nil {
		return err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	started := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {c.QueryParam("next")}}
	setCookie(c, v, oidcCookie, started.Encode(), 15*time.Minute)
	return c.Redirect(http.StatusSeeOther, client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))
}

func (s *Server) finishOIDC(c echo.Context, v *visit) error {
	var started url.Values
	if cookie, err := c.Cookie(oidcCookie); err == nil {
		started, _ = url.ParseQuery(cookie.Value) // a broken one fails the next check
	}
	if state := started.Get("state"); state == "" || state != c.QueryParam("state") {
		return model.Refuse(model.ErrInvalid, "this sign-in was not started in this browser, or took too long: start again")
	}
	setCookie(c, v, oidcCookie, "", -time.Second)
	if reason := c.QueryParam("error"); reason != "" {
		return model.Refuse(model.ErrForbidden, "the sign-in provider refused: %s", reason)
	}
	ctx, provider, client, err := s.oidcClient(v)
	if err != nil {
		return err
	}
	var identity *oidc.IDToken
	token, err := client.Exchange(ctx, c.QueryParam("code"), oauth2.VerifierOption(started.Get("verifier")))
	if err == nil {
		raw, _ := token.Extra("id_token").(string)
		identity, err = provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	}
	if err != nil || identity.Nonce != started.Get("nonce") || identity.Subject == "" {
		s.log.Warn("an OIDC sign-in did not verify", "error", err)
		return model.Refuse(model.ErrForbidden, "the sign-in provider's answer could not be verified")
	}
	user, err := s.store.UserByIdentity(ctx, identity.Issuer+" "+identity.Subject, suggestedName(identity))
	if err != nil {
		return err
	}
	return s.logIn(c, v, fullGrant(user), started.Get("next"))
}

// suggestedName never yields a whole email address, since public pages show names.
func suggestedName(identity *oidc.IDToken) string {
	var claims struct {
		Username string `json:"preferred_username"`
		Email    string `json:"email"`
	}
	_ = identity.Claims(&claims) // both are optional
	for _, claim := range []string{claims.Username, claims.Email} {
		if name, _, _ := strings.Cut(claim, "@"); model.ValidateUserName(name) == nil {
			return name
		}
	}
	return "user"
}
