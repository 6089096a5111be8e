package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/patchbench/patchbench/internal/report"
)

// progressDisplay shows a comparison's progress: one line that redraws itself
// on a terminal, and elsewhere a plain line per step and now and then within one.
type progressDisplay struct {
	mu      sync.Mutex
	w       io.Writer
	width   int // of the terminal; 0 if it is none
	step    string
	failing bool
	started time.Time
	printed time.Time
}

func newProgressDisplay(w io.Writer) *progressDisplay {
	d := &progressDisplay{w: w, started: time.Now()}
	if file, ok := w.(*os.File); ok {
		d.width, _, _ = term.GetSize(int(file.Fd())) // fails on what is no terminal
	}
	return d
}

func (d *progressDisplay) update(p report.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.Failing != "" && !d.failing {
		d.clear()
		_, _ = fmt.Fprintf(d.w, "%s  the vote will be -1: %s\n", report.Runtime(time.Since(d.started).Seconds()), p.Failing)
		d.failing = true
	}
	line := p.Step
	if p.Total > 0 {
		if d.width > 0 {
			const barWidth = 20
			filled := barWidth * min(p.Done, p.Total) / p.Total
			line += " [" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "]"
		}
		line += fmt.Sprintf(" %d/%d", p.Done, p.Total)
	}
	if p.SecondsLeft > 0 {
		line += ", about " + report.Runtime(p.SecondsLeft) + " left"
	}
	if p.ThenTests {
		line += ", and then the tests"
	}
	line = report.Runtime(time.Since(d.started).Seconds()) + "  " + line
	switch {
	case d.width > 0:
		_, _ = fmt.Fprintf(d.w, "\r\x1b[K%.*s", d.width-1, line)
	case p.Step != d.step || time.Since(d.printed) > 10*time.Second:
		_, _ = fmt.Fprintln(d.w, line)
		d.step, d.printed = p.Step, time.Now()
	}
}

// clear removes the line from a terminal, so that the report starts on a clean one.
func (d *progressDisplay) clear() {
	if d.width > 0 {
		_, _ = fmt.Fprint(d.w, "\r\x1b[K")
	}
}
