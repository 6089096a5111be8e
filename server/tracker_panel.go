package server

import (
	"context"

	"github.com/patchbench/patchbench/web"
)

// trackerPanel describes the tracker's side of the visit's comparison.
func (s *Server) trackerPanel(context.Context, *visit) (web.TrackerPanel, error) {
	return web.TrackerPanel{}, nil
}
