package gotest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// Discover runs one top-level benchmark for a single iteration, since
// -test.list does not show sub-benchmarks. Each may take as long as patience.
// A failure counts only if it comes every time.
func Discover(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (harness.Listing, error) {
	listing, err := listAll(ctx, binary, selection, name, patience)
	for strikes := 0; err == nil && slices.ContainsFunc(listing, harness.Found.Failed); {
		worst := harness.Failure{Hung: slices.ContainsFunc(listing, func(f harness.Found) bool { return f.Hung })}
		if strikes += worst.Strikes(); strikes >= harness.MaxStrikes {
			break
		}
		var again harness.Listing
		again, err = listAll(ctx, binary, selection, name, patience)
		for i, found := range again {
			if earlier, has := listing.Lookup(found.Name); found.Failed() && has && earlier.Trouble == "" {
				again[i] = earlier
			}
		}
		listing = again
	}
	return listing, err
}

// DiscoverInCompany is Discover for when other benchmarks are running. After
// any trouble it lists nothing, since they may have been the cause.
func DiscoverInCompany(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (harness.Listing, error) {
	listing, err := listAll(ctx, binary, selection, name, patience)
	if slices.ContainsFunc(listing, func(f harness.Found) bool { return f.Trouble != "" }) {
		return nil, err
	}
	return listing, err
}

// listAll starts again, without the culprit, whenever a sub-benchmark ends the process.
func listAll(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (harness.Listing, error) {
	const maxCrashes = 20
	var crashes harness.Listing
	for {
		c, err := converse(ctx, binary, selection.within(name), sandbox.Procs, patience)
		if err != nil {
			return nil, err
		}
		listing, began, err := c.walk(ctx, func(name string) bool {
			_, crashed := crashes.Lookup(name)
			return !crashed && !selection.excludes(name)
		})
		c.kill()
		failure, ended := errors.AsType[*harness.Failure](err)
		switch culprit := c.at(); {
		case !ended:
			return nil, err
		case culprit != "":
			if crashes = append(crashes, harness.Found{Name: culprit, Trouble: verdict.Failed, Failure: *failure}); culprit != name && len(crashes) < maxCrashes {
				continue
			}
		case failure.Absent && began, slices.ContainsFunc(listing, harness.Found.Failed): // its exit status is explained
		default: // an init or TestMain
			listing = harness.Listing{{Name: name, Trouble: verdict.Failed, Failure: *failure}}
		}
		return append(listing, crashes...), nil
	}
}

// walk runs each wanted benchmark once. It returns when the process ends, and reports whether it came to any.
func (c *conversation) walk(ctx context.Context, wanted func(name string) bool) (listing harness.Listing, began bool, err error) {
	for {
		m, err := c.listen(ctx)
		if err == nil && len(listing) > harness.MaxBenchmarks {
			err = harness.ErrTooMany
		}
		if err != nil {
			return listing, began, err
		}
		iterations, log := 0, c.output.take()
		if began = true; c.fresh && wanted(c.at()) {
			iterations = 1
		} else if end, run, _ := readDone(m.rest); m.verb == "done" && end != parent {
			found := harness.Found{Name: c.at(), FirstRun: run.Timed}
			if end != ran {
				found.Trouble, found.Reason, found.Log = verdict.Failed, causeOf(log, nil), logOf(log)
			}
			if end == skipped {
				found.Trouble = verdict.Skipped
			}
			// The testing package passes a failure on to the parents.
			if !found.Failed() || !slices.ContainsFunc(listing, func(f harness.Found) bool { return f.Failed() && leadsTo(found.Name, f.Name) }) {
				listing = append(listing, found)
			}
		}
		c.runOrLeave(iterations)
	}
}
