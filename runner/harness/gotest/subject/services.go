package subject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// services starts the servers that benchmarks and tests need: one of each for each side, when first asked.
type services struct {
	declared []settings.Service
	sides    [2]sideServices
}

type sideServices struct {
	source  *build.Source
	network *sandbox.Network
	started map[int]*server // by index in declared
}

type server struct {
	process *sandbox.Process
	env     []string
	err     error
}

func newServices(declared []settings.Service, base, candidate *build.Source) *services {
	return &services{declared, [2]sideServices{{source: base, started: map[int]*server{}}, {source: candidate, started: map[int]*server{}}}}
}

func (s *services) neededBy(pkg *build.Package) bool {
	return slices.ContainsFunc(s.declared, func(d settings.Service) bool { return d.Packages.Match(pkg.ImportPath, pkg.Dir) })
}

// runOnBase reports whether the base has started all the services that a package needs.
func (s *services) runOnBase(pkg *build.Package) bool {
	for i, declared := range s.declared {
		if started := s.sides[report.BaseSide].started[i]; declared.Packages.Match(pkg.ImportPath, pkg.Dir) && (started == nil || started.err != nil) {
			return false
		}
	}
	return true
}

// connect returns the program with the environment and the network of the services that it needs.
func (s *services) connect(ctx context.Context, side report.Side, pkg *build.Package, program build.Program) (*build.Program, error) {
	own := &s.sides[side]
	for i, declared := range s.declared {
		if !declared.Packages.Match(pkg.ImportPath, pkg.Dir) {
			continue
		}
		if own.started[i] == nil {
			if own.started[i] = own.start(ctx, declared); own.started[i].err != nil {
				own.started[i] = own.start(ctx, declared) // its port may have been taken meanwhile
			}
		}
		if err := own.started[i].err; err != nil {
			return nil, fmt.Errorf("%s %w", declared.Name, err)
		}
		program.Plain.Box = program.Plain.Box.With(own.started[i].env...)
		program.Plain.Box.Network = own.network
	}
	return &program, nil
}

func (s *sideServices) start(ctx context.Context, declared settings.Service) *server {
	box := s.source.RunBox()
	if box.Confined && s.network == nil {
		var err error
		if s.network, err = sandbox.NewNetwork(ctx); err != nil {
			return &server{err: err}
		}
	}
	box.Network, box.ReadOnly = s.network, append(slices.Clip(box.ReadOnly), s.source.Dir)
	process, port, err := box.StartService(ctx, declared.Run, s.source.Dir)
	started := &server{process: process, err: err}
	withPort := strings.NewReplacer("${PORT}", strconv.Itoa(port), "$PORT", strconv.Itoa(port))
	for _, entry := range settings.Environ(declared.Env) {
		started.env = append(started.env, withPort.Replace(entry))
	}
	return started
}

var errNoLongerNeeded = errors.New("no longer needed")

func (s *services) stop() {
	for _, side := range s.sides {
		for _, started := range side.started {
			if started.process != nil {
				started.process.Kill(errNoLongerNeeded)
			}
		}
		if side.network != nil {
			side.network.Close()
		}
	}
}
