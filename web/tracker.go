package web

// TrackerPanel is what a comparison's page says of its tracker.
type TrackerPanel struct{}
