package store

import (
	"context"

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

// UpdateProject stores everything but the name.
func (s *Store) UpdateProject(ctx context.Context, p model.Project) error {
	return change(ctx, s.pool, `
		UPDATE projects SET repo = $2, credential = $3, visibility = $4, fork_hosts = coalesce($5::text[], '{}'),
			runner_label = $6, private_modules = $7
		WHERE id = $1`,
		p.ID, p.Repo, p.Credential, p.Visibility, p.ForkHosts, p.RunnerLabel, p.PrivateModules)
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
