package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness/gotest/profile"
	"github.com/patchbench/patchbench/runner/plan"
)

// maxProfiled bounds the wait. The worst benchmarks come first.
const maxProfiled = 8

// explain adds profiles of the benchmarks that changed to a finished report, if they were asked for.
func (c *comparison) explain(ctx context.Context) error {
	var changed []plan.RowName
	for _, row := range c.report.Notable() {
		if name := (plan.RowName{Package: row.Package, Name: row.Name}); c.Profile && row.Verdict.Changed() && !slices.Contains(changed, name) && len(changed) < maxProfiled {
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 && c.Voted != nil {
		if err := c.Voted(*c.report); err != nil {
			return err
		}
	}
	for i, name := range changed {
		c.Progress(report.Progress{Step: "profiling", Done: i, Total: len(changed)})
		if err := c.profile(ctx, name); errors.Is(err, profile.ErrUnusable) {
			c.note(fmt.Sprintf("%s has %v.", name.Name, err))
		} else if err != nil {
			return err
		}
	}
	c.report.Conclude() // which cleans the names in the profiles
	return nil
}

func (c *comparison) profile(ctx context.Context, name plan.RowName) error {
	rowOf := func(unit string) *report.Row {
		for _, r := range c.report.Benchmarks {
			if r.Package == name.Package && r.Name == name.Name && r.Unit == unit && r.Base != nil && r.Candidate != nil && *r.Base+*r.Candidate > 0 {
				return &r
			}
		}
		return nil
	}
	timeRow := rowOf(verdict.UnitTime)
	if timeRow == nil {
		return nil
	}
	suite, fullName := c.plan.Find(name)
	profiles, err := c.subject.Profile(ctx, suite, fullName, *timeRow, rowOf(verdict.UnitBytes))
	c.report.Profiles = append(c.report.Profiles, profiles...)
	return err
}
