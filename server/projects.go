package server

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/server/mirror"
)

const invitationLifetime = 7 * 24 * time.Hour

// CreateProject makes a project, once its repository has been fetched.
func (s *Server) CreateProject(ctx context.Context, request model.NewProject) (model.Project, error) {
	project, err := s.applySettings(ctx, model.Project{Name: request.Name, Visibility: model.Private}, request.ProjectSettings)
	if err != nil {
		return project, err
	}
	return s.store.CreateProject(ctx, project)
}

// EnsureProject makes the project, or applies the settings if it exists.
func (s *Server) EnsureProject(ctx context.Context, request model.NewProject) (model.Project, error) {
	project, err := s.store.Project(ctx, request.Name)
	if errors.Is(err, model.ErrNotFound) {
		return s.CreateProject(ctx, request)
	} else if err != nil {
		return project, err
	}
	return s.saveSettings(ctx, project, request.ProjectSettings)
}

func (s *Server) updateProject(ctx context.Context, v *visit, settings model.ProjectSettings) (model.Project, error) {
	if settings.ReachesOut() && !v.caller.SiteAdmin() {
		return v.project, model.Refuse(model.ErrForbidden, "only a site administrator may change the repository, the fork hosts or the private modules")
	}
	return s.saveSettings(ctx, v.project, settings)
}

func (s *Server) saveSettings(ctx context.Context, project model.Project, settings model.ProjectSettings) (model.Project, error) {
	changed, err := s.applySettings(ctx, project, settings)
	if err != nil {
		return changed, err
	}
	return s.store.UpdateProject(ctx, project, changed)
}

// applySettings returns the changed project, having checked that its repository can be fetched.
func (s *Server) applySettings(ctx context.Context, project model.Project, settings model.ProjectSettings) (model.Project, error) {
	oldRepo := project.Repo
	assign(&project.Repo, settings.Repo)
	assign(&project.Visibility, settings.Visibility)
	assign(&project.ForkHosts, settings.ForkHosts)
	assign(&project.RunnerLabel, settings.RunnerLabel)
	assign(&project.PrivateModules, settings.PrivateModules)

	credential := settings.Credential
	if u, err := url.Parse(project.Repo); err == nil && u.User != nil && (u.Scheme == "https" || u.Scheme == "http") {
		// A credential in the address would be stored and shown in the clear.
		if credential == nil {
			text := u.User.Username()
			if password, ok := u.User.Password(); ok {
				text += ":" + password
			}
			credential = &text
		}
		u.User = nil
		project.Repo = u.String()
	}
	if credential != nil {
		if err := model.ValidateLine("credential", *credential, 4000); err != nil {
			return project, err
		}
		project.Credential = s.config.Key.Seal(*credential)
	} else if hostOf(project.Repo) != hostOf(oldRepo) {
		project.Credential = nil // it was given for another host
	}

	if err := project.Validate(); err != nil {
		return project, err
	}
	if project.Repo == oldRepo && credential == nil {
		return project, nil
	}
	_, err := s.freshMirror(ctx, project)
	if errors.Is(err, model.ErrUnavailable) {
		err = model.Refuse(model.ErrInvalid, "%s", strings.ReplaceAll(err.Error(), mirror.HiddenAddress, project.Repo))
	}
	return project, err
}

func assign[T any](field, setting *T) {
	if setting != nil {
		*field = *setting
	}
}

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Scheme + "://" + u.Host
	}
	return ""
}

// projectAsSeen leaves out what only the project's administrators may know.
func projectAsSeen(caller model.Caller, project model.Project) model.Project {
	if caller.RoleIn(project) != model.Admin {
		project.Repo, project.PrivateModules = "", ""
	}
	return project
}

// setMember gives a user a role in the visit's project, or with no role removes them.
func (s *Server) setMember(ctx context.Context, v *visit, member model.Member) error {
	if member.Role != model.NoRole {
		if err := member.Role.ValidateGrant(); err != nil {
			return err
		}
	}
	return s.store.SetMember(ctx, v.project.ID, member.Name, member.Role)
}

func (s *Server) invite(ctx context.Context, v *visit, role model.Role) (model.InvitationLink, error) {
	if err := role.ValidateGrant(); err != nil {
		return model.InvitationLink{}, err
	}
	expires := time.Now().Add(invitationLifetime)
	id, text, err := s.store.CreateInvitation(ctx, v.project.ID, v.caller.ID, role, expires)
	return model.InvitationLink{ID: id, Link: model.Link{URL: v.baseURL + "/invitations/" + text, ExpiresAt: expires}}, err
}
