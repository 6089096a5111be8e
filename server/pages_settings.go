package server

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/web"
)

func (s *Server) showProjectForm(c echo.Context, v *visit) error {
	return s.renderProjectForm(c, v, web.ProjectPage{Project: v.project, MembersChanged: c.QueryParam("members") != ""}, nil)
}

func (s *Server) renderProjectForm(c echo.Context, v *visit, page web.ProjectPage, failure error) (err error) {
	if page.Members, err = s.store.Members(v.request.Context(), v.project.ID); err != nil {
		return err
	}
	if page.Invitations, err = s.store.Invitations(v.request.Context(), v.project.ID); err != nil {
		return err
	}
	status, message := s.formOutcome(failure)
	page.Saved, page.Problem, page.SiteAdmin = v.project, message, v.caller.SiteAdmin()
	return render(c, status, page)
}

// shownPrefix starts the name of a hidden field that holds what the form showed when it was opened.
const shownPrefix = "shown_"

// readSettings returns only the fields that were edited, since somebody else may have changed the others meanwhile.
func readSettings(r *http.Request) model.ProjectSettings {
	field := func(name string) *string {
		text, shown := strings.TrimSpace(r.PostFormValue(name)), r.PostForm[shownPrefix+name]
		if !r.PostForm.Has(name) || len(shown) > 0 && text == strings.TrimSpace(shown[0]) {
			return nil
		}
		return &text
	}
	settings := model.ProjectSettings{
		Repo: field("repo"), Visibility: (*model.Visibility)(field("visibility")),
		RunnerLabel: field("runner_label"), PrivateModules: field("private_modules"),
	}
	if credential := field("credential"); credential != nil && *credential != "" {
		settings.Credential = credential
	}
	if hosts := field("fork_hosts"); hosts != nil {
		settings.ForkHosts = model.SplitHosts(*hosts)
	}
	return settings
}

func (s *Server) postNewProject(c echo.Context, v *visit) error {
	request := model.NewProject{Name: strings.TrimSpace(v.request.PostFormValue("name")), ProjectSettings: readSettings(v.request)}
	project, err := s.CreateProject(v.request.Context(), request)
	return s.afterSettings(c, v, project, err)
}

func (s *Server) postSettings(c echo.Context, v *visit) error {
	settings := readSettings(v.request)
	// The credential would go to a host that its owner has not seen.
	if shown := v.request.PostForm[shownPrefix+"repo"]; settings.Credential != nil && len(shown) > 0 && shown[0] != v.project.Repo {
		return s.afterSettings(c, v, v.project, model.ErrRepoChanged)
	}
	project, err := s.updateProject(v.request.Context(), v, settings)
	return s.afterSettings(c, v, project, err)
}

func (s *Server) afterSettings(c echo.Context, v *visit, project model.Project, failure error) error {
	if failure != nil {
		return s.renderProjectForm(c, v, web.ProjectPage{Project: project}, failure)
	}
	return c.Redirect(http.StatusSeeOther, "/projects/"+project.Name)
}

func (s *Server) postMember(c echo.Context, v *visit) error {
	member := model.Member{Name: strings.TrimSpace(c.FormValue("user")), Role: model.Role(c.FormValue("role"))}
	if err := s.setMember(v.request.Context(), v, member); err != nil {
		return s.renderProjectForm(c, v, web.ProjectPage{Project: v.project, Draft: member}, err)
	}
	return c.Redirect(http.StatusSeeOther, "/projects/"+v.project.Name+"/settings?members=changed")
}

func (s *Server) postInvitation(c echo.Context, v *visit) error {
	link, err := s.invite(v.request.Context(), v, model.Role(c.FormValue("role")))
	if err != nil {
		return err
	}
	return s.renderProjectForm(c, v, web.ProjectPage{Project: v.project, NewInvitation: &link}, nil)
}

func (s *Server) postWithdrawal(c echo.Context, v *visit) error {
	id, _ := strconv.ParseInt(c.Param("invitation"), 10, 64) // no invitation has id 0
	if err := s.store.WithdrawInvitation(v.request.Context(), v.project.ID, id); err != nil {
		return s.renderProjectForm(c, v, web.ProjectPage{Project: v.project}, err)
	}
	return c.Redirect(http.StatusSeeOther, "/projects/"+v.project.Name+"/settings#invitations")
}

func (s *Server) showTokens(c echo.Context, v *visit) error {
	return s.renderTokens(c, v, web.TokensPage{}, nil)
}

func (s *Server) renderTokens(c echo.Context, v *visit, page web.TokensPage, failure error) (err error) {
	if page.Tokens, err = s.store.Tokens(v.request.Context(), v.caller.ID); err != nil {
		return err
	}
	if page.Projects, err = s.store.Projects(v.request.Context(), v.caller, model.Reader); err != nil {
		return err
	}
	status, message := s.formOutcome(failure)
	page.Problem, page.Server = message, v.baseURL
	return render(c, status, page)
}

func (s *Server) postToken(c echo.Context, v *visit) error {
	var request model.TokenRequest
	if err := c.Bind(&request); err != nil {
		return err
	}
	token, err := s.createToken(v.request.Context(), v.caller, request)
	if err != nil {
		return s.renderTokens(c, v, web.TokensPage{Request: request}, err)
	}
	return s.renderTokens(c, v, web.TokensPage{Created: token.Text}, nil)
}

func (s *Server) postRevocation(c echo.Context, v *visit) error {
	id, _ := strconv.ParseInt(c.Param("token"), 10, 64) // no token has id 0
	if err := s.store.RevokeToken(v.request.Context(), v.caller.ID, id); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "/tokens")
}
