package gotest

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// process implements harness.Process, with as many lives of the binary as it takes.
type process struct {
	layout
	procs int

	// life is nil between lives.
	life *conversation
	core sandbox.Core
	// passed has the benchmarks that this life has come to. It cannot go back to them.
	passed map[string]bool
	// declared has the lines in which the program gave a unit's direction.
	declared string
	effort   harness.Effort
	// early is the end of a run that came before its timer was held.
	early *message
}

func (p *process) Seek(ctx context.Context, to harness.Target) error {
	if p.life != nil && p.life.at() != to.Name && p.passed[to.Name] { // as when they come from a map
		p.Close()
	}
	for {
		isNew := p.life == nil
		err := p.advance(ctx, to)
		failure, isFailure := errors.AsType[*harness.Failure](err)
		if err == nil || p.life == nil {
			return err
		}
		culprit := p.life.at()
		p.abandon()
		switch _, listed := to.Before(culprit); {
		case isFailure && culprit != "" && !leadsTo(culprit, to.Name) && !listed:
			p.program.fatal.Store(culprit, failure) // which has a row of its own
		case !isFailure || isNew:
			return err
		}
	}
}

func (p *process) advance(ctx context.Context, to harness.Target) (err error) {
	if p.life == nil {
		if p.life, err = converse(ctx, p.binary, p.program.Selection.pattern(), p.procs, to.Patience); err != nil {
			return err
		}
		p.passed, p.core = map[string]bool{}, sandbox.Core{}
		// It is pinned only once it has started, and so has counted the machine's cores.
		if _, err = p.life.listen(ctx); err != nil {
			return err
		}
	}
	c := p.life
	c.patience = to.Patience
	if p.core != to.Core {
		c.system.Pin(to.Core)
		p.core = to.Core
	}
	c.system.Resume()
	for ; err == nil && c.at() != to.Name; _, err = c.listen(ctx) {
		p.passed[c.at()] = true
		p.noteUnits(c.output.take())
		c.runOrLeave(p.iterationsOnTheWay(to))
	}
	return err
}

// iterationsOnTheWay says how much to run of the benchmark that the process is at.
func (p *process) iterationsOnTheWay(to harness.Target) int {
	name := p.life.at()
	_, fatal := p.program.fatal.Load(name)
	switch {
	case !p.life.fresh:
		return 0
	case leadsTo(name, to.Name):
		return 1
	case fatal || p.program.Selection.excludes(name):
		return 0
	}
	if iterations, listed := to.Before(name); listed {
		return iterations
	}
	if topLevelOf(name) == topLevelOf(to.Name) {
		return 1
	}
	return 0
}

func topLevelOf(name string) string {
	topLevel, _, _ := strings.Cut(name, "/")
	return topLevel
}

func leadsTo(parent, name string) bool { return strings.HasPrefix(name, parent+"/") }

func (p *process) Ready(ctx context.Context, effort harness.Effort) error {
	effort.SetupEnd = max(effort.SetupEnd, 1)
	p.effort, p.early = effort, nil
	p.life.system.Resume()
	p.life.run(effort)
	m, err := p.life.listen(ctx)
	if err != nil {
		p.abandon()
	} else if m.verb != "held" {
		p.early = &m
	}
	return err
}

func (p *process) Go(core sandbox.Core) {
	if !core.Pinned {
		core.ID = -1
	}
	if p.early == nil {
		p.life.say("go " + strconv.Itoa(core.ID))
	}
}

func (p *process) Wait(ctx context.Context) (run harness.Run, err error) {
	defer func() {
		if err != nil {
			p.abandon()
		}
	}()
	if p.early == nil {
		m, err := p.life.listen(ctx)
		if err != nil {
			return run, err
		}
		p.early = &m
	}
	end, run, err := readDone(p.early.rest)
	printed := p.life.output.take()
	// The message comes from the code under test, so it has to square with what we asked for.
	if err != nil || end != ran || run.Iterations != p.effort.Iterations {
		return run, &harness.Failure{Reason: cmp.Or(causeOf(printed, nil), "it gave no result"), Log: logOf(printed)}
	}
	const mostPrinted = 2000
	p.noteUnits(printed)
	run.Printed, run.CPU = strings.Clone(printed[:min(len(printed), mostPrinted)]), p.life.cpu
	declared, _ := benchout.Parse([]byte(p.declared)) // its lines are short
	run.Better = map[string]verdict.Direction{}
	for _, v := range run.Values {
		run.Better[v.Unit] = declared.Better(v.Unit)
	}
	return run, nil
}

var unitLine = regexp.MustCompile(`(?m)^Unit .{1,200}\n`)

func (p *process) noteUnits(printed string) {
	const most = 100
	for _, line := range unitLine.FindAllString(printed, most) {
		if !strings.Contains(p.declared, line) && strings.Count(p.declared, "\n") < most {
			p.declared += line
		}
	}
}

func (p *process) System() *sandbox.Process { return p.life.system }

func (p *process) Close() {
	if p.life != nil {
		p.life.close()
		p.life = nil
	}
}

func (p *process) abandon() {
	p.life.kill()
	p.life = nil
}
