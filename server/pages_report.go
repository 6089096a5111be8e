package server

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/web"
)

// A reportLoader is the store's Report or Overview.
type reportLoader func(context.Context, int64) (*report.Report, error)

// revision gathers what every page of the visit's comparison shows.
func (s *Server) revision(v *visit, load reportLoader) (r web.Revision, err error) {
	ctx := v.request.Context()
	r = web.Revision{
		Comparison: v.comparison,
		MayControl: v.caller.MayControl(v.project, v.comparison), MayReview: v.caller.RoleIn(v.project).Includes(model.Reviewer),
	}
	if r.State == model.Done {
		if r.Report, err = load(ctx, r.ID); err != nil {
			return r, err
		}
	}
	if r.Reviews, err = s.store.Reviews(ctx, v.comparison); err != nil || r.Series == "" {
		return r, err
	}
	filter := threadOf(v.project, model.Change{Series: r.Series})
	filter.Limit = 1
	latest, err := s.store.Comparisons(ctx, filter)
	if len(latest) > 0 && latest[0].ID > r.ID {
		r.Newer = &latest[0]
	}
	return r, err
}

func (s *Server) showComparison(c echo.Context, v *visit) (err error) {
	ctx := v.request.Context()
	page := web.ComparisonPage{Classic: c.QueryParam("view") == "classic", Filter: web.ParseRowFilter(c.QueryParams())}
	load := s.store.Overview
	if page.Classic {
		load = s.store.Report
	}
	if page.Revision, err = s.revision(v, load); err != nil {
		return err
	}
	if page.Tracker, err = s.threadsInNeed(ctx, v, &v.comparison.Series); err != nil {
		return err
	}
	if page.State == model.Queued {
		runners, err := s.store.Runners(ctx, nil)
		if err != nil {
			return err
		}
		page.RunnerLabel, page.NoRunner = v.project.RunnerLabel, !model.AnyRunnerFor(runners, v.project)
	}
	return render(c, http.StatusOK, page)
}

func (s *Server) showRow(c echo.Context, v *visit) error {
	revision, err := s.revision(v, s.store.Report)
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(c.Param("row"))
	if err != nil || revision.Report == nil || index < 0 || index >= len(revision.Report.Benchmarks) {
		return model.Refuse(model.ErrNotFound, "comparison %d has no such row: open one from its report", revision.ID)
	}
	return render(c, http.StatusOK, web.RowPage{Revision: revision, Index: index})
}

func (s *Server) showPatch(c echo.Context, v *visit) (err error) {
	var page web.PatchPage
	if page.Revision, err = s.revision(v, s.store.Overview); err != nil {
		return err
	}
	page.Files, err = s.changedFiles(v.request.Context(), v)
	status, message := s.formOutcome(err)
	page.Problem, page.BaseUnread = message, s.addBaseModes(v.request.Context(), v, page.Files) != nil
	return render(c, status, page)
}

// addBaseModes fills in the modes that a diff leaves out, as for a plain rename, so that a symbolic link shows as one.
func (s *Server) addBaseModes(ctx context.Context, v *visit, files []*gitdiff.File) error {
	lacksMode := func(file *gitdiff.File) bool { return !file.IsNew && file.OldMode == 0 }
	if !slices.ContainsFunc(files, lacksMode) {
		return nil
	}
	m, err := s.mirror(v.project)
	if err != nil {
		return err
	}
	modes, err := m.SpecialFiles(ctx, v.comparison.BaseCommit)
	for _, file := range files {
		file.OldMode = cmp.Or(file.OldMode, modes[file.OldName])
		// The names in a diff that git did not make may start with a directory such as a/.
		if _, below, _ := strings.Cut(file.OldName, "/"); !file.IsRename && !file.IsCopy {
			file.OldMode = cmp.Or(file.OldMode, modes[below])
		}
	}
	return err
}

func (s *Server) changedFiles(ctx context.Context, v *visit) (files []*gitdiff.File, err error) {
	if v.comparison.PatchName != "" {
		content, err := s.store.Content(ctx, v.comparison.ID)
		if err != nil {
			return nil, err
		}
		parsed, err := patch.Parse(v.comparison.PatchName, content)
		if err != nil {
			return nil, err
		}
		for _, part := range parsed.Parts {
			files = append(files, part.Files...)
		}
		return files, nil
	}
	m, err := s.restoredMirror(ctx, v)
	if err != nil {
		return nil, err
	}
	diff, err := m.Diff(ctx, v.comparison.Change)
	if err != nil {
		return nil, err
	}
	files, _, err = gitdiff.Parse(bytes.NewReader(diff))
	return files, err
}
