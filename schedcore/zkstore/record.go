package zkstore

import (
	"encoding/json"
	"fmt"
	"time"
)

const (
	appPrefix     = "application_"
	attemptPrefix = "appattempt_"

	// maxRecord leaves room for the rest of a request under ZooKeeper's default
	// limit of 1 MB, past which the server drops the connection without a reason.
	maxRecord = 1_000_000
)

// An AppID identifies an application.
type AppID struct {
	// Cluster is when the scheduler that admitted it started, in Unix milliseconds.
	Cluster  int64 `json:"cluster"`
	Sequence int   `json:"sequence"`
}

func (id AppID) String() string { return fmt.Sprintf("%s%d_%04d", appPrefix, id.Cluster, id.Sequence) }

// An AttemptID identifies one run of an application's master.
type AttemptID struct {
	App    AppID `json:"app"`
	Number int   `json:"number"`
}

func (id AttemptID) String() string {
	return fmt.Sprintf("%s%d_%04d_%06d", attemptPrefix, id.App.Cluster, id.App.Sequence, id.Number)
}

// Progress is how far an application or an attempt has come.
type Progress struct {
	State       string    `json:"state,omitzero"`
	Diagnostics string    `json:"diagnostics,omitzero"`
	Started     time.Time `json:"started,omitzero"`
	Finished    time.Time `json:"finished,omitzero"`
}

// An App is what is needed to submit an application again.
type App struct {
	ID        AppID     `json:"id"`
	User      string    `json:"user,omitzero"`
	Queue     string    `json:"queue,omitzero"`
	Submitted time.Time `json:"submitted,omitzero"`
	// Submission is the caller's own description of what to run.
	Submission []byte `json:"submission,omitzero"`
	Progress
}

// An Attempt is the record of one run of an application's master.
type Attempt struct {
	ID            AttemptID `json:"id"`
	MasterNode    string    `json:"masterNode,omitzero"`
	TrackingURL   string    `json:"trackingURL,omitzero"`
	ExitCode      int       `json:"exitCode,omitzero"`
	MemorySeconds int64     `json:"memorySeconds,omitzero"`
	VCoreSeconds  int64     `json:"vcoreSeconds,omitzero"`
	Progress
}

// A record knows the name of the znode that it belongs in.
type record interface{ znodeName() string }

func (a App) znodeName() string     { return a.ID.String() }
func (a Attempt) znodeName() string { return a.ID.String() }

func encode(r record) ([]byte, error) {
	data, err := json.Marshal(r)
	if len(data) > maxRecord {
		return nil, fmt.Errorf("the record has %d bytes, and at most %d can be stored", len(data), maxRecord)
	}
	return data, err
}

// decode fills r, which must be a pointer, from the znode of that name.
func decode(name string, data []byte, r record) error {
	if err := json.Unmarshal(data, r); err != nil {
		return fmt.Errorf("corrupt record: %w", err)
	}
	if r.znodeName() != name {
		return fmt.Errorf("corrupt record: it holds %s", r.znodeName())
	}
	return nil
}
