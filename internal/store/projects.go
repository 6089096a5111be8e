package store

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/patchbench/patchbench/internal/model"
)

const projectColumns = `id, name, repo, credential, visibility, fork_hosts, runner_label, private_modules`

// CreateProject stores a new project.
func (s *Store) CreateProject(ctx context.Context, p model.Project) (model.Project, error) {
	created, err := record[model.Project](ctx, s.pool, `
		INSERT INTO projects (name, repo, credential, visibility, fork_hosts, runner_label, private_modules)
		VALUES ($1, $2, $3, $4, coalesce($5::text[], '{}'), $6, $7) RETURNING `+projectColumns,
		p.Name, p.Repo, p.Credential, p.Visibility, p.ForkHosts, p.RunnerLabel, p.PrivateModules)
	if err != nil {
		return p, orTaken(err, "there is already a project named %s", p.Name)
	}
	return created, nil
}

// UpdateProject stores what differs between before and after, so that it undoes nobody's change to another setting.
// A credential is for one repository, so a change to either is refused if the pair is no longer as in before.
func (s *Store) UpdateProject(ctx context.Context, before, after model.Project) (model.Project, error) {
	movesAccess := after.Repo != before.Repo || !bytes.Equal(after.Credential, before.Credential)
	stored, err := record[model.Project](ctx, s.pool, `
		UPDATE projects SET
			repo = CASE WHEN $2 THEN $3 ELSE repo END,
			credential = CASE WHEN $2 THEN $4 ELSE credential END,
			visibility = coalesce($7, visibility),
			fork_hosts = CASE WHEN $8 THEN coalesce($9::text[], '{}') ELSE fork_hosts END,
			runner_label = coalesce($10, runner_label),
			private_modules = coalesce($11, private_modules)
		WHERE id = $1 AND (NOT $2 OR repo = $5 AND credential IS NOT DISTINCT FROM $6)
		RETURNING `+projectColumns,
		before.ID, movesAccess, after.Repo, after.Credential, before.Repo, before.Credential,
		ifChanged(before.Visibility, after.Visibility), !slices.Equal(before.ForkHosts, after.ForkHosts), after.ForkHosts,
		ifChanged(before.RunnerLabel, after.RunnerLabel), ifChanged(before.PrivateModules, after.PrivateModules))
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.ErrRepoChanged
	}
	if err != nil {
		return after, err
	}
	return stored, nil
}

func ifChanged[T comparable](before, after T) *T {
	if before == after {
		return nil
	}
	return &after
}

// Project finds a project by name.
func (s *Store) Project(ctx context.Context, name string) (model.Project, error) {
	p, err := record[model.Project](ctx, s.pool, `SELECT `+projectColumns+` FROM projects WHERE name = $1`, model.Printable(name))
	return p, orMissing(err, "there is no project named %s", name)
}

// Projects lists the projects in which the caller has at least the given role, by name.
func (s *Store) Projects(ctx context.Context, caller model.Caller, role model.Role) ([]model.Project, error) {
	all, err := records[model.Project](ctx, s.pool, `SELECT `+projectColumns+` FROM projects ORDER BY name`)
	allowed := []model.Project{}
	for _, p := range all {
		if caller.RoleIn(p).Includes(role) {
			allowed = append(allowed, p)
		}
	}
	return allowed, err
}

func projectIDs(projects []model.Project) []int64 {
	ids := make([]int64, len(projects))
	for i, p := range projects {
		ids[i] = p.ID
	}
	return ids
}
