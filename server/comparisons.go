package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/store"
)

const pageSize = 50

// readProposal reads the form that the API and the page share.
func readProposal(r *http.Request) (p model.Proposal, err error) {
	if err := r.ParseMultipartForm(maxBody); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return p, err
		}
		return p, model.Refuse(model.ErrInvalid, "cannot read the form: %v", err)
	}
	text := func(field string) string { return strings.TrimSpace(r.PostFormValue(field)) }
	p = model.Proposal{Head: text("head"), Base: text("base"), Issue: text("issue"), Title: text("title"), Fork: text("fork"), Commit: text("commit")}
	p.Again = text("again") == "true"
	if p.Patch, p.PatchName, err = readFile(r, "patch"); err != nil {
		return p, err
	}
	p.Pack, _, err = readFile(r, "pack")
	return p, err
}

// readFile returns nil for a file that was not sent. It also takes one that was sent as a plain field.
func readFile(r *http.Request, field string) (content []byte, name string, err error) {
	if text := r.PostFormValue(field); text != "" {
		return []byte(text), "", nil
	}
	file, header, err := r.FormFile(field)
	if err != nil {
		return nil, "", nil // the form is parsed already, so this only means that it has none
	}
	defer func() { _ = file.Close() }()
	content, err = io.ReadAll(file)
	return content, header.Filename, err
}

// SubmitTrusted queues a patch that is part of patchbench itself, as the
// built-in administrator. It alone may run where there is no sandbox. If the
// same patch has been submitted this way before, that comparison is returned.
func (s *Server) SubmitTrusted(ctx context.Context, projectName string, p model.Proposal) (model.Comparison, error) {
	project, err := s.store.Project(ctx, projectName)
	if err != nil {
		return model.Comparison{}, err
	}
	admin, err := s.store.BuiltInAdmin(ctx)
	if err != nil {
		return model.Comparison{}, err
	}
	submission, err := s.prepare(ctx, project, p)
	if err != nil {
		return model.Comparison{}, err
	}
	submission.SubmitterID, submission.Trusted, submission.Reuse = admin.ID, true, true
	return s.store.Enqueue(ctx, submission)
}

// submit queues a proposal from a caller who is known to be a contributor.
func (s *Server) submit(ctx context.Context, caller model.Caller, project model.Project, p model.Proposal) (model.Comparison, error) {
	submission, err := s.prepare(ctx, project, p)
	if err != nil {
		return model.Comparison{}, err
	}
	// Naming an issue must not let one contributor cancel another's work, and
	// two people's local branches may share a name by chance.
	submission.SubmitterID, submission.Supersede, submission.Reuse = caller.ID, store.SupersedeOwn, !p.Again
	if caller.RoleIn(project).Includes(model.Reviewer) && (p.Pack == nil || p.Issue != "") {
		submission.Supersede = store.SupersedeAll
	}
	return s.store.Enqueue(ctx, submission)
}

// prepare checks a proposal and pins its commits.
func (s *Server) prepare(ctx context.Context, project model.Project, p model.Proposal) (store.Submission, error) {
	submission := store.Submission{Project: project, MaxQueued: s.config.MaxQueued}
	if err := p.Validate(); err != nil {
		return submission, err
	}
	var parsed *patch.Patch
	var err error
	if p.Patch != nil {
		if parsed, err = patch.Parse(cmp.Or(p.PatchName, "change.patch"), p.Patch); len(p.Patch) > patch.MaxSize {
			return submission, model.Refuse(model.ErrTooLarge, "%v", err)
		} else if err != nil {
			return submission, model.Refuse(model.ErrInvalid, "%v", err)
		}
	}
	m, err := s.freshMirror(ctx, project)
	if err != nil {
		return submission, err
	}
	if parsed != nil {
		branches, err := m.Branches(ctx)
		if err != nil {
			return submission, err
		}
		named := patch.ParseName(parsed.Name, func(name string) bool { return slices.Contains(branches, name) })
		p.Issue, p.Base = cmp.Or(p.Issue, named.Issue), cmp.Or(p.Base, named.Branch)
	}
	change, content, err := m.Pin(ctx, p)
	if err != nil {
		return submission, err
	}
	if parsed != nil {
		change.PatchName, change.Title, content = parsed.Name, parsed.Subject, p.Patch
	}
	change.Title = cmp.Or(p.Title, model.Line(change.Title, model.MaxFieldLength), change.PatchName, change.HeadRef)
	change.Issue, change.Series = p.Issue, series(p, change)
	submission.Change, submission.Content = change, content
	return submission, nil
}

// series names what successive revisions have in common: the target, and the issue or else the branch.
func series(p model.Proposal, change model.Change) string {
	switch {
	case p.Issue != "":
		return strings.Join([]string{"issue", p.Issue, change.BaseRef}, "\n")
	case p.Head == "" || p.Head == "HEAD" || p.Head == change.HeadCommit:
		return ""
	}
	return strings.Join([]string{"branch", p.Fork, p.Head, change.BaseRef}, "\n")
}

// cancel ends the visit's comparison.
func (s *Server) cancel(ctx context.Context, v *visit) (model.Comparison, error) {
	if err := s.store.Cancel(ctx, v.comparison.ID, "Canceled by "+v.caller.Name+"."); err != nil {
		return model.Comparison{}, err
	}
	return s.store.Comparison(ctx, v.comparison.ID)
}

// rerun measures the same commits again as a new comparison, so that a report's link never changes its meaning.
func (s *Server) rerun(ctx context.Context, v *visit) (model.Comparison, error) {
	if !v.comparison.State.Finished() {
		return model.Comparison{}, model.Refuse(model.ErrConflict, "comparison %d is still %s: wait for it, or cancel it first", v.comparison.ID, v.comparison.State)
	}
	// Where there are other servers, one of them may have a copy, and the runner asks them all.
	if _, gone := s.restoredMirror(ctx, v); errors.Is(gone, model.ErrGone) {
		if servers, err := s.store.Servers(ctx); err != nil || len(servers) <= 1 {
			return model.Comparison{}, cmp.Or(err, gone)
		}
	}
	content, err := s.store.Content(ctx, v.comparison.ID)
	if err != nil {
		return model.Comparison{}, err
	}
	change := v.comparison.Change
	if replaced, err := s.store.Replaced(ctx, v.comparison.ID); err != nil {
		return model.Comparison{}, err
	} else if replaced {
		change.Issue, change.Series = "", "" // or it would pass for the newest revision
	}
	return s.store.Enqueue(ctx, store.Submission{Change: change, Project: v.project, SubmitterID: v.caller.ID, Content: content, MaxQueued: s.config.MaxQueued})
}

// complete adds a comparison's address and, if it has one, its report.
func (s *Server) complete(ctx context.Context, v *visit, c model.Comparison) (_ model.Comparison, err error) {
	c.URL = v.baseURL + c.Path()
	if c.State == model.Done {
		if c.Report, err = s.store.Report(ctx, c.ID); err == nil {
			c.Report.URL = c.URL
		}
	}
	return c, err
}

func (s *Server) runners(ctx context.Context, v *visit) ([]model.Runner, error) {
	visible, err := s.store.Projects(ctx, v.caller, model.Reader)
	if err != nil {
		return nil, err
	}
	return s.store.Runners(ctx, visible)
}
