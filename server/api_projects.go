package server

import (
	"context"
	"net/http"

	"github.com/patchbench/patchbench/internal/model"
)

func (r apiRouter) addProjects() {
	answer(r, endpoint{
		method: http.MethodGet, path: "/projects", id: "list-projects", summary: "List the projects that you can see", rule: anyone,
	}, func(ctx context.Context, v *visit, _ *struct{}) ([]model.Project, error) {
		projects, err := r.store.Projects(ctx, v.caller, model.Reader)
		for i := range projects {
			projects[i] = projectAsSeen(v.caller, projects[i])
		}
		return projects, err
	})

	answer(r, endpoint{
		method: http.MethodPost, path: "/projects", id: "create-project", summary: "Create a project", rule: siteAdmin, status: http.StatusCreated,
	}, func(ctx context.Context, _ *visit, in *struct{ Body model.NewProject }) (model.Project, error) {
		return r.CreateProject(ctx, in.Body)
	})

	answer(r, endpoint{
		method: http.MethodGet, path: "/projects/{name}", id: "get-project", summary: "Get a project", rule: inProject(model.Reader),
	}, func(_ context.Context, v *visit, _ *ProjectPath) (model.Project, error) {
		return projectAsSeen(v.caller, v.project), nil
	})

	answer(r, endpoint{
		method: http.MethodPatch, path: "/projects/{name}", id: "update-project", summary: "Change a project's settings", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		Body model.ProjectSettings
	}) (model.Project, error) {
		return r.updateProject(ctx, v, in.Body)
	})

	answer(r, endpoint{
		method: http.MethodGet, path: "/projects/{name}/members", id: "list-members", summary: "List a project's members", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, _ *ProjectPath) ([]model.Member, error) {
		return r.store.Members(ctx, v.project.ID)
	})

	act(r, endpoint{
		method: http.MethodPut, path: "/projects/{name}/members/{user}", id: "set-member", summary: "Give a user a role", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		UserPath
		Body roleBody
	}) error {
		return r.setMember(ctx, v, model.Member{Name: in.name(), Role: in.Body.Role})
	})

	act(r, endpoint{
		method: http.MethodDelete, path: "/projects/{name}/members/{user}", id: "remove-member", summary: "Remove a member", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		UserPath
	}) error {
		return r.setMember(ctx, v, model.Member{Name: in.name()})
	})

	answer(r, endpoint{
		method: http.MethodPost, path: "/projects/{name}/invitations", id: "invite",
		summary: "Make an invitation link, which works once", rule: inProject(model.Admin), status: http.StatusCreated,
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		Body roleBody
	}) (model.InvitationLink, error) {
		return r.invite(ctx, v, in.Body.Role)
	})

	answer(r, endpoint{
		method: http.MethodGet, path: "/projects/{name}/invitations", id: "list-invitations",
		summary: "List the invitations that can still be used", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, _ *ProjectPath) ([]model.Invitation, error) {
		return r.store.Invitations(ctx, v.project.ID)
	})

	act(r, endpoint{
		method: http.MethodDelete, path: "/projects/{name}/invitations/{invitation}", id: "withdraw-invitation",
		summary: "Withdraw an invitation", rule: inProject(model.Admin),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		ID int64 `path:"invitation" doc:"The invitation's id."`
	}) error {
		return r.store.WithdrawInvitation(ctx, v.project.ID, in.ID)
	})
}
