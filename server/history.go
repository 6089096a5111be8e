package server

import (
	"context"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/server/mirror"
)

const (
	// quietBeforeHistory is how long people must have left a project alone.
	quietBeforeHistory = 5 * time.Minute
	// firstSteps is how far back a new project's history starts, and maxBacklog how far it may fall behind.
	firstSteps, maxBacklog = 10, 200
	driftEvery             = 24 * time.Hour
)

// planHistory queues one background comparison for each idle project that has one due.
func (s *Server) planHistory(ctx context.Context, quiet time.Duration) error {
	if s.config.NoHistory {
		return nil
	}
	names, err := s.store.IdleProjects(ctx, quiet)
	for _, name := range names {
		// One repository that is out of reach must not hold up the others.
		if err := s.extendHistory(ctx, name); err != nil && ctx.Err() == nil {
			s.log.Warn("following the default branch", "project", name, "error", err)
		}
	}
	return err
}

func (s *Server) extendHistory(ctx context.Context, projectName string) error {
	project, err := s.store.Project(ctx, projectName)
	if err != nil {
		return err
	}
	m, err := s.freshMirror(ctx, project)
	if err != nil {
		return err
	}
	branch, commits, err := m.Mainline(ctx, maxBacklog)
	if err != nil || len(commits) < 2 {
		return err
	}
	stepped, err := s.store.Stepped(ctx, project.ID, commits)
	if err != nil {
		return err
	}
	// Oldest first, so that the order of the comparisons is that of the branch.
	last := slices.IndexFunc(commits, func(commit string) bool { return slices.Contains(stepped, commit) })
	if last < 0 {
		last = min(firstSteps, len(commits)-1)
	}
	if last > 0 {
		return s.enqueueBackground(ctx, m, project, model.Step, branch, commits[last], commits[last-1])
	}

	drifts, err := s.store.Comparisons(ctx, store.ComparisonFilter{Projects: []model.Project{project}, Background: model.Drift, Limit: 1})
	if err != nil || len(drifts) > 0 && (drifts[0].HeadCommit == commits[0] || time.Since(drifts[0].CreatedAt) < driftEvery) {
		return err
	}
	tag, err := m.TagBefore(ctx, commits[0])
	if err != nil || tag == "" {
		return err
	}
	return s.enqueueBackground(ctx, m, project, model.Drift, branch, tag, commits[0])
}

func (s *Server) enqueueBackground(ctx context.Context, m *mirror.Mirror, project model.Project, kind model.Background, branch, base, head string) error {
	change, err := m.PinMainline(ctx, base, head)
	if err != nil {
		return err
	}
	change.HeadRef = branch
	if kind == model.Drift {
		change.Title = model.Line(branch+" since "+base, model.MaxFieldLength)
	} else {
		change.BaseRef = branch
	}
	// An account of its own, so that this work counts against nobody's cap.
	user, err := s.store.UserByIdentity(ctx, "history", "patchbench")
	if err != nil {
		return err
	}
	return s.store.EnqueueBackground(ctx, kind, store.Submission{Change: change, Project: project, SubmitterID: user.ID})
}
