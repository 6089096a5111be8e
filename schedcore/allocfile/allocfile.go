// Package allocfile reads YARN's allocation file, fair-scheduler.xml.
//
// [Parse] turns a file into [schedcore.Allocations]. A [Reloader] applies a file
// to a scheduler whenever it has changed. Errors and warnings start with the
// file's name and line, and a file with an error is never applied in part.
package allocfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/schedcore"
)

// A File is a parsed allocation file.
type File struct {
	Allocations schedcore.Allocations
	// Warnings name what was ignored or is probably a mistake.
	Warnings []string

	name       string
	dims       schedcore.Dimensions
	queueLines map[string]int
}

// Parse reads an allocation file for a cluster with these dimensions. The name
// is for messages.
func Parse(name string, r io.Reader, dims schedcore.Dimensions) (*File, error) {
	f := &File{name: name, dims: dims, queueLines: map[string]int{}}
	f.Allocations.Queues = map[string]schedcore.QueueConfig{}
	f.Allocations.UserMaxApps = map[string]int{}
	root, line, err := readTree(r)
	if err != nil {
		return nil, f.errorAt(line, err)
	}
	if err := f.readAllocations(root); err != nil {
		return nil, err
	}
	if err := cmp.Or(f.Allocations.Validate(dims), f.checkPolicies()); err != nil {
		return nil, f.locate(err)
	}
	return f, nil
}

// Apply makes the file the scheduler's configuration, or changes nothing.
func (f *File) Apply(s *schedcore.Scheduler) error {
	if err := s.SetAllocations(f.Allocations); err != nil {
		return f.locate(err)
	}
	return nil
}

func (f *File) readAllocations(root *element) error {
	if root.name != "allocations" {
		return f.errorAt(root.line, fmt.Errorf("the outermost element is <%s>, not <allocations>", root.name))
	}
	topLevel := slices.DeleteFunc(slices.Clone(root.children), func(e *element) bool { return !e.isQueue() })
	settings := f.defaultSettings()
	for _, e := range root.children {
		var err error
		switch {
		case e.isQueue() && strings.EqualFold(e.attribute("name"), schedcore.RootQueue):
			if len(topLevel) > 1 {
				return f.errorAt(e.line, errors.New("a queue named root must be the only top-level queue"))
			}
			err = f.readQueue(e, schedcore.RootQueue)
		case e.isQueue():
			err = f.readChildQueue(e, schedcore.RootQueue)
		case e.name == "user":
			err = f.readUser(e)
		default:
			err = f.readSetting(e, settings)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readChildQueue(e *element, parent string) error {
	name := e.attribute("name")
	if name == "" || strings.Contains(name, ".") {
		return f.errorAt(e.line, fmt.Errorf("a queue needs a name without dots, not %q", name))
	}
	return f.readQueue(e, parent+"."+name)
}

func (f *File) readQueue(e *element, name string) error {
	if line, repeated := f.queueLines[name]; repeated {
		return f.errorAt(e.line, fmt.Errorf("queue %q is already defined on line %d", name, line))
	}
	f.queueLines[name] = e.line
	config := schedcore.QueueConfig{Parent: strings.EqualFold(e.attribute("type"), "parent")}
	settings := f.queueSettings(&config)
	for _, child := range e.children {
		var err error
		if child.isQueue() {
			err = f.readChildQueue(child, name)
		} else {
			err = f.readSetting(child, settings)
		}
		if err != nil {
			return err
		}
	}
	for d := range min(len(config.Min), len(config.Max)) {
		if config.Min[d] > config.Max[d] {
			f.warn(e.line, fmt.Errorf("queue %q has a minimum of %s above its maximum", name, f.dims[d]))
		}
	}
	f.Allocations.Queues[name] = config
	return nil
}

func (f *File) readUser(e *element) error {
	name := e.attribute("name")
	if name == "" {
		return f.errorAt(e.line, errors.New("a user needs a name"))
	}
	var limit *int
	for _, child := range e.children {
		if err := f.readSetting(child, settings{"maxRunningApps": optional(&limit, parseCount)}); err != nil {
			return err
		}
	}
	if limit != nil {
		f.Allocations.UserMaxApps[name] = *limit
	}
	return nil
}

func (f *File) readSetting(e *element, known settings) error {
	set, ok := known[e.name]
	if !ok {
		f.warn(e.line, fmt.Errorf("<%s> is not supported here, and is ignored", e.name))
		return nil
	}
	if err := set(strings.TrimSpace(e.text.String())); err != nil {
		return f.errorAt(e.line, fmt.Errorf("<%s>: %w", e.name, err))
	}
	return nil
}

// checkPolicies refuses drf below fair, as Hadoop does: a fair parent hands
// down only memory, which leaves drf no cores to divide.
func (f *File) checkPolicies() error {
	policyOf := func(name string) schedcore.Policy {
		return cmp.Or(f.Allocations.Queues[name].Policy, f.Allocations.Defaults.Policy, schedcore.Fair)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Allocations.Queues)) {
		dot := strings.LastIndexByte(name, '.')
		if dot >= 0 && policyOf(name) == schedcore.DRF && policyOf(name[:dot]) == schedcore.Fair {
			return &schedcore.QueueError{Queue: name, Err: fmt.Errorf("drf needs its parent %s to use drf too", name[:dot])}
		}
	}
	return nil
}

// locate adds the line of the queue that an error is about, if there is one.
func (f *File) locate(err error) error {
	if bad, ok := errors.AsType[*schedcore.QueueError](err); ok {
		return f.errorAt(f.queueLines[bad.Queue], err)
	}
	return f.errorAt(0, err)
}

func (f *File) errorAt(line int, err error) error {
	if line == 0 {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return fmt.Errorf("%s:%d: %w", f.name, line, err)
}

func (f *File) warn(line int, err error) {
	f.Warnings = append(f.Warnings, f.errorAt(line, err).Error())
}
