package server

import (
	"bytes"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/web"
)

// showList lists the comparisons of the visit's project, or of all that the caller can see.
func (s *Server) showList(c echo.Context, v *visit) error {
	ctx := v.request.Context()
	projects, err := s.store.Projects(ctx, v.caller, model.Reader)
	if err != nil {
		return err
	}
	filter := store.ComparisonFilter{
		Projects: projects, Issue: c.QueryParam("issue"), Words: c.QueryParam("q"), Vote: verdict.Vote(c.QueryParam("vote")), Limit: pageSize + 1,
	}
	filter.Before, _ = strconv.ParseInt(c.QueryParam("before"), 10, 64) // else the newest
	if v.project.ID != 0 {
		filter.Projects = []model.Project{v.project}
	}
	page := web.ListPage{ProjectHeader: web.ProjectHeader{Caller: v.caller, Project: v.project}, Projects: projects, Issue: filter.Issue, Words: filter.Words, Vote: filter.Vote}
	page.Gapless = filter.Before == 0 && filter.Words == "" && filter.Vote == ""
	if page.Comparisons, err = s.store.Comparisons(ctx, filter); err != nil {
		return err
	}
	if len(page.Comparisons) > pageSize {
		page.Comparisons = page.Comparisons[:pageSize]
		page.Older = page.Comparisons[pageSize-1].ID
	}
	if page.Reviews, err = s.store.Reviews(ctx, page.Comparisons...); err != nil {
		return err
	}
	return render(c, http.StatusOK, page)
}

func (s *Server) showSubmitForm(c echo.Context, v *visit) error {
	return s.renderSubmitForm(c, v, web.SubmitPage{
		Project: c.QueryParam("project"), Proposal: model.Proposal{Issue: c.QueryParam("issue"), Base: c.QueryParam("base")},
	}, nil)
}

func (s *Server) renderSubmitForm(c echo.Context, v *visit, page web.SubmitPage, failure error) (err error) {
	if page.Projects, err = s.store.Projects(v.request.Context(), v.caller, model.Contributor); err != nil {
		return err
	}
	status, message := s.formOutcome(failure)
	page.Problem, page.MayAddProject = message, v.caller.SiteAdmin()
	return render(c, status, page)
}

func (s *Server) postSubmitForm(c echo.Context, v *visit) error {
	ctx := v.request.Context()
	proposal, err := readProposal(v.request)
	page := web.SubmitPage{Project: v.request.PostFormValue("project"), Proposal: proposal}
	if err != nil {
		return s.renderSubmitForm(c, v, page, err)
	}
	project, err := s.projectFor(ctx, v.caller, page.Project, model.Contributor)
	if err != nil {
		return s.renderSubmitForm(c, v, page, err)
	}
	comparison, err := s.submit(ctx, v.caller, project, proposal)
	if err != nil {
		return s.renderSubmitForm(c, v, page, err)
	}
	return c.Redirect(http.StatusSeeOther, comparison.Path())
}

func redirectAfter(action comparisonAction) handler {
	return func(c echo.Context, v *visit) error {
		comparison, err := action(v.request.Context(), v)
		if err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, comparison.Path())
	}
}

func (s *Server) showLog(c echo.Context, v *visit) error {
	r, err := s.store.Report(v.request.Context(), v.comparison.ID)
	if err != nil {
		return err
	}
	var logs []string
	for _, check := range r.Checks {
		if string(check.Subsystem) == c.Param("subsystem") && check.Log != "" {
			logs = append(logs, check.Log)
		}
	}
	if len(logs) == 0 {
		return model.Refuse(model.ErrNotFound, "there is no such log; logs are removed after a while, and a re-run makes new ones")
	}
	return c.String(http.StatusOK, strings.Join(logs, "\n"))
}

func (s *Server) download(c echo.Context, v *visit) error {
	ctx, name := v.request.Context(), c.Param("file")
	if name == web.PatchFile && v.comparison.PatchName != "" {
		content, err := s.store.Content(ctx, v.comparison.ID)
		if err != nil {
			return err
		}
		return attach(c, v.comparison.PatchName, echo.MIMEOctetStream, content)
	}
	if path.Ext(name) == model.ProfileExtension {
		content, err := s.store.Artifact(ctx, v.comparison.ID, name)
		if err != nil {
			return err
		}
		return attach(c, name, echo.MIMEOctetStream, content)
	}
	comparison, err := s.complete(ctx, v, v.comparison)
	if err != nil {
		return err
	}
	for _, file := range web.Downloads {
		if file.Name == name && comparison.Report != nil {
			var content bytes.Buffer
			if err := file.Write(&content, comparison.Report); err != nil {
				return err
			}
			return attach(c, name, file.MediaType, content.Bytes())
		}
	}
	return model.Refuse(model.ErrNotFound, "comparison %d has no file %s", comparison.ID, name)
}

func attach(c echo.Context, name, mediaType string, content []byte) error {
	c.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return c.Blob(http.StatusOK, mediaType, content)
}

func (s *Server) showRunners(c echo.Context, v *visit) error {
	runners, err := s.runners(v.request.Context(), v)
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, web.RunnersPage{Runners: runners})
}
