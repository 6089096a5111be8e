package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
)

func (r apiRouter) addComparisons() {
	answer(r, endpoint{
		method: http.MethodPost, path: "/projects/{name}/comparisons", id: "submit", summary: "Submit a patch or a head",
		rule: inProject(model.Contributor).withUpload(), status: http.StatusCreated, form: reflect.TypeFor[model.Proposal](),
	}, withComparison[ProjectPath](r, func(ctx context.Context, v *visit) (model.Comparison, error) {
		proposal, err := readProposal(v.request)
		if err != nil {
			return model.Comparison{}, err
		}
		return r.submit(ctx, v.caller, v.project, proposal)
	}))

	answer(r, endpoint{
		method: http.MethodGet, path: "/projects/{name}/comparisons", id: "list-comparisons",
		summary: "List 50 comparisons, newest first, without their reports", rule: inProject(model.Reader),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		Issue  string `query:"issue"`
		Before int64  `query:"before" doc:"The last id of the previous page."`
	}) ([]model.Comparison, error) {
		list, err := r.store.Comparisons(ctx, store.ComparisonFilter{Projects: []model.Project{v.project}, Issue: in.Issue, Before: in.Before, Limit: pageSize})
		for i := range list {
			list[i].URL = v.baseURL + list[i].Path()
		}
		return list, err
	})

	answer(r, endpoint{
		method: http.MethodGet, path: "/comparisons/{id}", id: "get-comparison",
		summary: "Get a comparison and, once it is done, its report", rule: comparisonReader,
	}, withComparison[ComparisonPath](r, func(_ context.Context, v *visit) (model.Comparison, error) { return v.comparison, nil }))

	answer(r, endpoint{
		method: http.MethodPost, path: "/comparisons/{id}/cancel", id: "cancel", summary: "Cancel a comparison", rule: comparisonOwner,
	}, withComparison[ComparisonPath](r, r.cancel))

	answer(r, endpoint{
		method: http.MethodPost, path: "/comparisons/{id}/rerun", id: "rerun",
		summary: "Measure the same commits again, as a new comparison", rule: comparisonOwner, status: http.StatusCreated,
	}, withComparison[ComparisonPath](r, r.rerun))

	answer(r, endpoint{
		method: http.MethodPost, path: "/projects/{name}/known-commits", id: "known-commits",
		summary: "Ask which commits the server has, to leave them out of a pack", rule: inProject(model.Contributor),
	}, func(ctx context.Context, v *visit, in *struct {
		ProjectPath
		Body model.Commits
	}) (known model.Commits, err error) {
		m, err := r.freshMirror(ctx, v.project)
		if err == nil {
			known.IDs, err = m.Known(ctx, in.Body.IDs)
		}
		return known, err
	})

	answer(r, endpoint{
		method: http.MethodGet, path: "/runners", id: "list-runners", summary: "List the runners", rule: signedIn,
	}, func(ctx context.Context, v *visit, _ *struct{}) ([]model.Runner, error) { return r.runners(ctx, v) })
}

// A comparisonAction yields the comparison that a request is answered with.
type comparisonAction func(context.Context, *visit) (model.Comparison, error)

func withComparison[In any](r apiRouter, action comparisonAction) func(context.Context, *visit, *In) (model.Comparison, error) {
	return func(ctx context.Context, v *visit, _ *In) (model.Comparison, error) {
		comparison, err := action(ctx, v)
		if err != nil {
			return comparison, err
		}
		return r.complete(ctx, v, comparison)
	}
}
