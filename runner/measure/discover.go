package measure

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// Found is what became of one benchmark or sub-benchmark when it was run once.
type Found struct {
	// Name is the full name, with the "Benchmark" prefix.
	Name string
	// Trouble is Skipped or Failed, or empty if it ran.
	Trouble verdict.Verdict
	Reason  string
	// Log is the output of a failure.
	Log string
	// Hung is set if it failed by passing a limit.
	Hung     bool
	FirstRun time.Duration
}

// Listing is all that one side has under one top-level benchmark.
type Listing []Found

// Lookup finds a name, or else the parent whose trouble kept it from running.
func (l Listing) Lookup(name string) (Found, bool) {
	i := slices.IndexFunc(l, func(f Found) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(l, func(f Found) bool { return f.Trouble != "" && strings.HasPrefix(name, f.Name+"/") })
	}
	if i < 0 {
		return Found{}, false
	}
	return l[i], true
}

// maxCrashes bounds the restarts under one top-level benchmark.
const maxCrashes = 20

// Discover runs one top-level benchmark for a single iteration, since
// -test.list does not show sub-benchmarks. Each may take as long as patience.
// A failure counts only if it comes every time.
func Discover(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (Listing, error) {
	listing, err := listAll(ctx, binary, selection, name, patience)
	cost := func() int { return strikesFor(slices.ContainsFunc(listing, func(f Found) bool { return f.Hung })) }
	for strikes := cost(); err == nil && strikes < maxStrikes && slices.ContainsFunc(listing, failed); strikes += cost() {
		var again Listing
		again, err = listAll(ctx, binary, selection, name, patience)
		for i, found := range again {
			if earlier, has := listing.Lookup(found.Name); failed(found) && has && earlier.Trouble == "" {
				again[i] = earlier
			}
		}
		listing = again
	}
	return listing, err
}

// DiscoverInCompany is Discover for when other benchmarks are running. After
// any trouble it lists nothing, since they may have been the cause.
func DiscoverInCompany(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (Listing, error) {
	listing, err := listAll(ctx, binary, selection, name, patience)
	if slices.ContainsFunc(listing, func(f Found) bool { return f.Trouble != "" }) {
		return nil, err
	}
	return listing, err
}

func failed(f Found) bool { return f.Trouble == verdict.Failed }

// listAll starts again, without the culprit, whenever a sub-benchmark ends the process.
func listAll(ctx context.Context, binary build.Binary, selection Selection, name string, patience time.Duration) (Listing, error) {
	var crashes Listing
	var crashed []string
	for {
		log, failure := runOnce(ctx, binary, patience, "-test.bench="+selection.within(name), "-test.skip="+selection.skipPattern(crashed))
		if failure != nil && !sandbox.IsFailure(failure) {
			return nil, failure
		}
		listing, unfinished, err := readListing(log)
		if err != nil {
			return nil, err
		}
		explained := slices.ContainsFunc(listing, failed)
		if failure != nil && (unfinished != "" || !explained) {
			culprit := Found{Name: unfinished, Trouble: verdict.Failed, Reason: causeOf(log, failure), Log: readable(log) + failure.Error() + "\n", Hung: sandbox.IsLimit(failure)}
			if unfinished == "" { // TestMain, or a parent between its sub-benchmarks
				culprit.Name, listing = name, nil
			}
			crashes, crashed = append(crashes, culprit), append(crashed, culprit.Name)
			if culprit.Name != name && len(crashed) < maxCrashes {
				continue
			}
		}
		return slices.DeleteFunc(append(listing, crashes...), func(f Found) bool { return selection.excludes(f.Name) }), nil
	}
}

// runOnce gives each sub-benchmark its own allowance of time.
func runOnce(ctx context.Context, binary build.Binary, patience time.Duration, flags ...string) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alarm := time.AfterFunc(patience, func() { cancel(&sandbox.LimitError{What: "time", Limit: patience.Round(time.Second).String()}) })
	defer alarm.Stop()

	output := &watchedOutput{marker: []byte(runMarker), seen: func() { alarm.Reset(patience) }}
	command := binary.Command(append(flags, "-test.run=^$", "-test.benchtime=1x", "-test.benchmem", "-test.v=test2json")...)
	command.Stdout, command.Timeout = output, 60*patience
	command.Env = []string{"GOMAXPROCS=" + strconv.Itoa(sandbox.Procs)}
	process, err := binary.Box.Start(ctx, command)
	if err != nil {
		return "", err
	}
	err = process.Wait()
	return output.String(), err
}

// runMarker starts each benchmark's output. The ^V keeps it apart from what the benchmark prints.
const runMarker = "\x16=== RUN   "

var troubleLine = regexp.MustCompile("\x16--- (FAIL|SKIP): (\\S+)")

// readListing also returns the benchmark that had started but not ended when the output stopped.
func readListing(log string) (listing Listing, unfinished string, err error) {
	for _, section := range strings.Split(log, runMarker)[1:] {
		name, body, _ := strings.Cut(section, "\n")
		output, err := benchout.Parse([]byte(body))
		if err != nil {
			return nil, "", err
		}
		unfinished = name
		if results := resultsOf(output, name, sandbox.Procs); len(results) > 0 {
			seconds, _ := valueOf(results[0].Values, verdict.UnitTime)
			listing, unfinished = append(listing, Found{Name: name, FirstRun: duration(seconds)}), ""
		}
		// A parent's trouble is printed in its last child's section.
		for _, m := range troubleLine.FindAllStringSubmatch(body, -1) {
			troubled := Found{Name: m[2], Trouble: verdict.Skipped, Reason: causeOf(body, nil)}
			if m[1] == "FAIL" {
				troubled.Trouble, troubled.Log = verdict.Failed, readable(body)
			}
			if troubled.Name == name || strings.HasPrefix(name, troubled.Name+"/") {
				unfinished = ""
			}
			passedOn := func(f Found) bool {
				return f.Trouble == troubled.Trouble && strings.HasPrefix(f.Name, troubled.Name+"/")
			}
			if !slices.ContainsFunc(listing, passedOn) {
				listing = append(listing, troubled)
			}
		}
	}
	return listing, unfinished, nil
}

var (
	crashLine = regexp.MustCompile(`(?m)^(?:panic|fatal error): .*`)
	logLine   = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (.+)`)
)

// causeOf picks from a benchmark's output the line that best says why it stopped.
func causeOf(log string, failure error) string {
	const longest = 200
	cause := ""
	switch logged := logLine.FindAllStringSubmatch(log, -1); {
	case sandbox.IsLimit(failure):
		cause = failure.Error()
	case crashLine.MatchString(log):
		cause = crashLine.FindString(log)
	case logged != nil:
		cause = logged[len(logged)-1][1]
	case failure != nil:
		cause = failure.Error()
	}
	return cause[:min(len(cause), longest)]
}

func readable(log string) string { return strings.ReplaceAll(log, "\x16", "") }
