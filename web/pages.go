package web

import (
	"slices"

	"github.com/patchbench/patchbench/internal/model"
)

// ListPage lists comparisons, newest first.
type ListPage struct {
	Caller      model.Caller
	Projects    []model.Project // all that the caller can see
	Project     model.Project   // the one shown, or zero for all
	Issue       string
	Comparisons []model.Comparison
	Older       int64 // the next page lists the ids below this; 0 if there is none
}

func (ListPage) template() string { return "list.html" }

// Unfinished reports whether the page will look different soon.
func (p ListPage) Unfinished() bool {
	return slices.ContainsFunc(p.Comparisons, func(c model.Comparison) bool { return !c.State.Finished() })
}

// MayAdminister reports whether to offer the project's settings.
func (p ListPage) MayAdminister() bool {
	return p.Project.ID != 0 && p.Caller.RoleIn(p.Project) == model.Admin
}

// SubmitPage is the form to upload a patch or name a branch.
type SubmitPage struct {
	Projects      []model.Project // those that the caller may submit to
	Project       string
	Proposal      model.Proposal
	Problem       string
	MayAddProject bool
}

func (SubmitPage) template() string { return "submit.html" }

// RunnersPage is the status of the runners.
type RunnersPage struct{ Runners []model.Runner }

func (RunnersPage) template() string { return "runners.html" }

// ProjectPage is the form for a new project, or for the settings and members of one that exists.
type ProjectPage struct {
	Project    model.Project
	Members    []model.Member
	Invitation string // a link that was just made
	SiteAdmin  bool
	Problem    string
}

func (ProjectPage) template() string { return "project.html" }

// TokensPage lists and makes the caller's API tokens.
type TokensPage struct {
	Tokens   []model.Token
	Projects []model.Project
	Request  model.TokenRequest
	Created  string // the text of a token that was just made
	Server   string
	Problem  string
}

func (TokensPage) template() string { return "tokens.html" }

// SignInPage offers the ways to sign in.
type SignInPage struct {
	Next    string
	OIDC    bool
	Problem string
}

func (SignInPage) template() string { return "signin.html" }

// InvitationPage asks whether to accept an invitation.
type InvitationPage struct {
	model.Invitation
	Path    string
	Caller  model.Caller
	Name    string
	Problem string
}

func (InvitationPage) template() string { return "invitation.html" }

// ErrorPage says why a request failed.
type ErrorPage struct{ Title, Message string }

func (ErrorPage) template() string { return "error.html" }
