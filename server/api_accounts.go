package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
)

// name undoes the escaping that echo leaves in a parameter.
func (p UserPath) name() string {
	if name, err := url.PathUnescape(p.User); err == nil {
		return name
	}
	return p.User
}

func (r apiRouter) addAccounts() {
	answer(r, endpoint{
		method: http.MethodGet, path: "/tokens", id: "list-tokens", summary: "List your API tokens", rule: accountOwner,
	}, func(ctx context.Context, v *visit, _ *struct{}) ([]model.Token, error) {
		return r.store.Tokens(ctx, v.caller.ID)
	})

	answer(r, endpoint{
		method: http.MethodPost, path: "/tokens", id: "create-token", summary: "Make an API token", rule: accountOwner, status: http.StatusCreated,
	}, func(ctx context.Context, v *visit, in *struct{ Body model.TokenRequest }) (model.Token, error) {
		return r.createToken(ctx, v.caller, in.Body)
	})

	act(r, endpoint{
		method: http.MethodDelete, path: "/tokens/{token}", id: "revoke-token", summary: "Revoke one of your API tokens", rule: accountOwner,
	}, func(ctx context.Context, v *visit, in *struct {
		ID int64 `path:"token" doc:"The token's id."`
	}) error {
		return r.store.RevokeToken(ctx, v.caller.ID, in.ID)
	})

	act(r, endpoint{
		method: http.MethodPatch, path: "/users/{user}", id: "update-user", summary: "Make or unmake a site administrator", rule: siteAdmin,
	}, func(ctx context.Context, _ *visit, in *struct {
		UserPath
		Body struct {
			Admin bool `json:"admin"`
		}
	}) error {
		return r.store.SetSiteAdmin(ctx, in.name(), in.Body.Admin)
	})

	answer(r, endpoint{
		method: http.MethodPost, path: "/users/{user}/signin-link", id: "create-signin-link",
		summary: "Make a sign-in link for a user who is locked out", rule: siteAdmin, status: http.StatusCreated,
	}, func(ctx context.Context, v *visit, in *UserPath) (model.Link, error) {
		user, err := r.store.User(ctx, in.name())
		if err != nil {
			return model.Link{}, err
		}
		return r.signInLink(ctx, v.baseURL, user)
	})

	act(r, endpoint{
		method: http.MethodDelete, path: "/users/{user}/tokens", id: "revoke-user", summary: "End all of a user's tokens and logins", rule: siteAdmin,
	}, func(ctx context.Context, _ *visit, in *UserPath) error {
		user, err := r.store.User(ctx, in.name())
		if err != nil {
			return err
		}
		return r.store.RevokeTokens(ctx, user.ID, store.APIToken, store.LoginToken, store.LinkToken)
	})
}
