package web

import "github.com/patchbench/patchbench/internal/model"

// TrackerPanel lists the pull requests and issues that need somebody.
type TrackerPanel struct {
	Threads []model.Thread
	// Reviewer sees causes, which may name the tracker's address, and gets the buttons.
	Reviewer bool
}

// TrackersPage shows a project's trackers, and what waits for approval or could not be delivered.
type TrackersPage struct {
	Project  string
	Trackers []model.Tracker
	Panel    TrackerPanel
	// Asked says that a button was just pressed.
	Asked bool
}

func (TrackersPage) template() string { return "trackers.html" }
