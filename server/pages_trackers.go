package server

import (
	"context"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/web"
)

// threadsInNeed covers the whole project, or with a series only its thread.
func (s *Server) threadsInNeed(ctx context.Context, v *visit, series *string) (web.TrackerPanel, error) {
	threads, err := s.store.ThreadsInNeed(ctx, v.project.ID, series)
	return web.TrackerPanel{Threads: threads, Reviewer: v.caller.RoleIn(v.project).Includes(model.Reviewer)}, err
}

func (s *Server) showTrackers(c echo.Context, v *visit) (err error) {
	ctx := v.request.Context()
	page := web.TrackersPage{Project: v.project.Name}
	if page.Panel, err = s.threadsInNeed(ctx, v, nil); err != nil {
		return err
	}
	if page.Panel.Reviewer {
		if page.Trackers, err = s.store.Trackers(ctx, v.project.ID); err != nil {
			return err
		}
	}
	page.Asked = c.QueryParam("asked") != ""
	return render(c, http.StatusOK, page)
}

// postThreadCommand approves a commit or, without one, sends a delivery again.
func (s *Server) postThreadCommand(c echo.Context, v *visit) error {
	ctx := v.request.Context()
	id, _ := strconv.ParseInt(c.FormValue("thread"), 10, 64) // no thread has id 0
	thread, err := s.store.Thread(ctx, v.project.ID, id)
	if err != nil {
		return err
	}
	command := model.Command{Approve: c.FormValue("commit")}
	if command.Resend = command.Approve == ""; !command.Resend && command.Approve != thread.Revision {
		return model.Refuse(model.ErrConflict, "%s has a newer commit by now: review that one", thread.Issue())
	}
	if err := s.store.RequestSync(ctx, thread.TrackerID, thread.Key, command); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "/projects/"+v.project.Name+"/trackers?asked=1")
}
