package allocfile

import (
	"bytes"
	"os"

	"github.com/patchbench/patchbench/schedcore"
)

// A Reloader keeps one scheduler in step with the file at Path.
type Reloader struct {
	Path    string
	applied []byte
}

// Poll applies the file if it differs from the one last applied, and returns it,
// or nil if nothing changed. After an error the scheduler keeps its configuration,
// and the next Poll tries again. YARN polls every 10 seconds.
func (r *Reloader) Poll(s *schedcore.Scheduler) (*File, error) {
	content, err := os.ReadFile(r.Path)
	if err != nil || r.applied != nil && bytes.Equal(content, r.applied) {
		return nil, err
	}
	f, err := Parse(r.Path, bytes.NewReader(content), s.Dimensions())
	if err != nil {
		return nil, err
	}
	if err := f.Apply(s); err != nil {
		return nil, err
	}
	r.applied = content
	return f, nil
}
