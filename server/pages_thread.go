package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/web"
)

// comparedRevisions is how many of a thread's latest reports are set side by side.
const comparedRevisions = 8

// threadOf picks the revisions of a change's issue or, if it has none, of its branch.
func threadOf(project model.Project, change model.Change) store.ComparisonFilter {
	filter := store.ComparisonFilter{Projects: []model.Project{project}, Issue: change.Issue, Limit: pageSize}
	if change.Issue == "" {
		filter.Series = change.Series
	}
	return filter
}

func (s *Server) showIssue(c echo.Context, v *visit) error {
	// From the decoded path, since a key may hold any character.
	_, v.comparison.Issue, _ = strings.Cut(strings.TrimPrefix(v.request.URL.Path, "/projects/"+v.project.Name), "/issues/")
	return s.showThread(c, v)
}

func (s *Server) showThread(c echo.Context, v *visit) error {
	return s.renderThread(c, v, model.Review{}, nil)
}

func (s *Server) renderThread(c echo.Context, v *visit, draft model.Review, failure error) (err error) {
	ctx := v.request.Context()
	var comparisons []model.Comparison
	if v.comparison.Issue != "" || v.comparison.Series != "" {
		if comparisons, err = s.store.Comparisons(ctx, threadOf(v.project, v.comparison.Change)); err != nil {
			return err
		}
	}
	if v.comparison.ID != 0 && !slices.ContainsFunc(comparisons, func(c model.Comparison) bool { return c.ID == v.comparison.ID }) {
		comparisons = append(comparisons, v.comparison)
	}
	if len(comparisons) == 0 {
		return model.Refuse(model.ErrNotFound, "nothing has been submitted for this issue: check its key, or name it when you submit a patch")
	}
	loaded := 0
	for i, comparison := range comparisons {
		if comparison.State == model.Done && (loaded < comparedRevisions || comparison.ID == draft.ComparisonID) {
			if comparisons[i].Report, err = s.store.Overview(ctx, comparison.ID); err != nil {
				return err
			}
			loaded++
		}
	}
	reviews, err := s.store.Reviews(ctx, comparisons...)
	if err != nil {
		return err
	}
	page := web.NewThreadPage(comparisons, reviews, v.caller.RoleIn(v.project).Includes(model.Reviewer))
	status, message := s.formOutcome(failure)
	page.Draft, page.Problem, page.Cut = draft, message, len(comparisons) >= pageSize
	return render(c, status, page)
}

func (s *Server) postReview(c echo.Context, v *visit) error {
	review := model.Review{
		ComparisonID: v.comparison.ID, Stance: model.Stance(c.FormValue("stance")),
		Comment: model.Printable(strings.TrimSpace(strings.ReplaceAll(c.FormValue("comment"), "\r\n", "\n"))),
	}
	if err := s.review(v, review); err != nil {
		return s.renderThread(c, v, review, err)
	}
	return c.Redirect(http.StatusSeeOther, web.ThreadPath(v.comparison)+"#latest")
}

func (s *Server) review(v *visit, review model.Review) error {
	if err := review.Validate(); err != nil {
		return err
	}
	if review.Stance == model.Accept {
		switch revision, err := s.revision(v, s.store.Overview); {
		case err != nil:
			return err
		case revision.Newer != nil:
			return model.Refuse(model.ErrConflict, "a newer revision has arrived: read comparison %d, and accept that one", revision.Newer.ID)
		case !model.OnlyRegressed(revision.Report):
			return model.Refuse(model.ErrConflict, "only a -1 for benchmarks that got worse can be accepted, not one for something that the patch breaks")
		}
	}
	return s.store.AddReview(v.request.Context(), v.caller.ID, review)
}
