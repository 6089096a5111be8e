package server

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/web"
)

func (s *Server) showHistory(c echo.Context, v *visit) (err error) {
	ctx := v.request.Context()
	page := web.HistoryPage{
		ProjectHeader: web.ProjectHeader{Caller: v.caller, Project: v.project}, Server: v.baseURL,
		Unit: cmp.Or(c.QueryParam("unit"), verdict.UnitTime), Words: c.QueryParam("q"), Off: s.config.NoHistory,
	}
	filter := store.ComparisonFilter{Projects: []model.Project{v.project}, Background: model.Step, Limit: pageSize + 1}
	filter.Before, _ = strconv.ParseInt(c.QueryParam("before"), 10, 64) // else the newest
	if page.Steps, page.Units, err = s.store.History(ctx, filter, page.Unit); err != nil {
		return err
	}
	if len(page.Steps) > pageSize {
		page.Steps, page.Older = page.Steps[:pageSize], page.Steps[pageSize-1].ID
	}
	filter.Background, filter.Finished, filter.Limit = model.Drift, true, 1
	if page.Drifts, _, err = s.store.History(ctx, filter, page.Unit); err != nil {
		return err
	}
	return render(c, http.StatusOK, page)
}

// showBadge draws the latest vote on the default branch, or on the issue that the query names.
func (s *Server) showBadge(c echo.Context, v *visit) error {
	ctx := v.request.Context()
	filter := store.ComparisonFilter{Projects: []model.Project{v.project}, Issue: c.QueryParam("issue"), Limit: 1}
	if filter.Issue == "" {
		filter.Background, filter.Finished = model.Step, true
	}
	var badge web.Badge
	latest, err := s.store.Comparisons(ctx, filter)
	if err == nil && len(latest) > 0 {
		badge.Comparison = latest[0]
		badge.Acceptance, err = s.store.Acceptance(ctx, latest[0].ID)
	}
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "image/svg+xml", badge.SVG())
}
