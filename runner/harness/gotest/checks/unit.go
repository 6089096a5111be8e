package checks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const (
	// testTimeout is go test's default.
	testTimeout = 10 * time.Minute
	// A failure is tried again on both sides, twice at least. Quick tests get
	// more tries, which a flaky one is unlikely to get through.
	minTries, maxTries = 2, 6
	retryTime          = 30 * time.Second
	// wholePackage stands for a failure that names no test, such as an exit from TestMain.
	wholePackage = "its tests"
	// laterCrash stands for such a failure after others, which must not hide it.
	laterCrash = "its tests with a crash or a hang"
	// neverRun stands for an exit with status 0 before the last test has ended.
	neverRun = "to run the tests"
)

// TestSuite is one package's own tests on each side.
type TestSuite struct {
	ImportPath string
	Candidate  *build.Program
	// Base builds the base's tests, which matter only if the candidate's fail.
	// The program is nil if the base has none, or is broken.
	Base func() (program *build.Program, broken bool, err error)
}

// Unit fails if a test fails on the candidate every time, and never on the base.
func Unit(ctx context.Context, suites []TestSuite) (report.Check, error) {
	if len(suites) == 0 {
		return passed(report.Unit, "The patch affects no tests that build."), nil
	}
	results := make([]suiteResult, len(suites))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(sandbox.Procs)
	for i, suite := range suites {
		group.Go(func() (err error) {
			results[i], err = runTests(groupCtx, suite.Candidate)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return report.Check{}, err
	}

	var blamed, excused []string
	var blamedLog, excusedLog strings.Builder
	for i, suite := range suites {
		// Retries have the machine to themselves, in case the crowd was the cause.
		confirmed, err := confirm(ctx, suite, results[i].failed)
		if err == nil && results[i].leftEarly {
			confirmed, err = confirmEarlyExit(ctx, suite)
			results[i].failed = confirmed
		}
		if err != nil {
			return report.Check{}, err
		}
		for _, test := range results[i].failed {
			if name := test + " in " + suite.ImportPath; (suiteResult{failed: confirmed}).fails(test) {
				blamed = append(blamed, name)
			} else {
				excused = append(excused, name)
			}
		}
		if entry := fmt.Sprintf("# %s\n%s", suite.ImportPath, results[i].log); len(confirmed) > 0 {
			blamedLog.WriteString(entry)
		} else if len(results[i].failed) > 0 {
			excusedLog.WriteString(entry)
		}
	}

	check := passed(report.Unit, "Tests pass in "+report.Count(len(suites), "package")+".")
	check.Log = blamedLog.String() + excusedLog.String()
	switch {
	case len(blamed) > 0:
		check.Vote, check.Comment = verdict.Fail, "The patch fails "+report.List(blamed)+"."
	case len(excused) > 0:
		check.Vote, check.Comment = verdict.Warn, "Flaky, or failing on the base too: "+report.List(excused)+"."
	}
	return check, nil
}

// confirm returns the failures that the patch is to blame for.
func confirm(ctx context.Context, suite TestSuite, failed []string) ([]string, error) {
	if len(failed) == 0 {
		return nil, nil
	}
	base, broken, err := suite.Base()
	if broken || err != nil {
		return nil, err
	}
	only, err := narrowTo(ctx, failed, base, suite.Candidate)
	if err != nil {
		return nil, err
	}
	failed = slices.Clone(failed)
	// alwaysFails holds while every run of the candidate has failed somewhere, and no run of the base has.
	alwaysFails, baseFails := true, false
	started := time.Now()
	for try := 0; (len(failed) > 0 || alwaysFails) && try < maxTries && (try < minTries || time.Since(started) < retryTime); try++ {
		onBase, err := runTests(ctx, base, only...)
		if err != nil {
			return nil, err
		}
		baseFails = baseFails || len(onBase.failed) > 0
		if failed = slices.DeleteFunc(failed, onBase.fails); len(failed) == 0 && baseFails {
			return nil, nil
		}
		again, err := runTests(ctx, suite.Candidate, only...)
		if err != nil {
			return nil, err
		}
		failed = slices.DeleteFunc(failed, func(test string) bool { return !again.fails(test) })
		alwaysFails = alwaysFails && len(again.failed) > 0 && !baseFails
	}
	if len(failed) == 0 && alwaysFails {
		return []string{wholePackage}, nil
	}
	if !baseFails {
		return failed, nil
	}
	// A panic on the base may have kept it from reaching these.
	var confirmed []string
	for _, test := range failed {
		alone, err := runTests(ctx, base, selecting(test))
		if err != nil {
			return nil, err
		}
		if !alone.fails(test) {
			confirmed = append(confirmed, test)
		}
	}
	return confirmed, nil
}

// confirmEarlyExit blames the patch only if the base's tests run to their end, since a TestMain may leave when it lacks something.
func confirmEarlyExit(ctx context.Context, suite TestSuite) ([]string, error) {
	base, _, err := suite.Base()
	if base == nil || err != nil {
		return nil, err
	}
	if onBase, err := runTests(ctx, base); onBase.leftEarly || err != nil {
		return nil, err
	}
	return []string{neverRun}, nil
}

// narrowTo spares a slow suite its retries if the failed tests, run by themselves,
// fail on the candidate alone. Otherwise they may depend on the tests before them.
func narrowTo(ctx context.Context, failed []string, base, candidate *build.Program) (flags []string, err error) {
	if slices.Contains(failed, wholePackage) || slices.Contains(failed, laterCrash) {
		return nil, nil
	}
	flags = []string{selecting(failed...)}
	if onBase, err := runTests(ctx, base, flags...); err != nil || len(onBase.failed) > 0 {
		return nil, err
	}
	again, err := runTests(ctx, candidate, flags...)
	if !slices.Equal(slices.Sorted(slices.Values(again.failed)), slices.Sorted(slices.Values(failed))) {
		return nil, err
	}
	return flags, nil
}

// selecting returns the flag that runs these tests, each with all its subtests.
func selecting(tests ...string) string {
	var names []string
	for _, test := range tests {
		topLevel, _, _ := strings.Cut(test, "/")
		names = append(names, regexp.QuoteMeta(topLevel))
	}
	return "-test.run=^(" + strings.Join(slices.Compact(names), "|") + ")$"
}

type suiteResult struct {
	failed []string
	log    string
	// cutShort is set if it ended before the last test had.
	cutShort bool
	// leftEarly is set if it did so with status 0.
	leftEarly bool
}

func (r suiteResult) fails(test string) bool {
	return slices.Contains(r.failed, test) || slices.Contains(r.failed, wholePackage) || test == laterCrash && r.cutShort
}

var (
	failedTest = regexp.MustCompile(`(?m)--- FAIL: (\S+) \(`)
	// lastWord follows the last test.
	lastWord = regexp.MustCompile(`(?m)FAIL$`)
	passWord = regexp.MustCompile(`(?m)PASS$`)
)

func runTests(ctx context.Context, program *build.Program, flags ...string) (suiteResult, error) {
	if program == nil {
		return suiteResult{}, nil
	}
	command := program.Plain.Command(append(flags, "-test.timeout="+testTimeout.String())...)
	command.Timeout = testTimeout + time.Minute
	log, err := program.Plain.Box.Run(ctx, command)
	if err == nil && !passWord.MatchString(log) {
		return suiteResult{log: log + "The test program exited with status 0 before the end of its tests.\n", leftEarly: true}, nil
	}
	if !sandbox.IsFailure(err) {
		return suiteResult{}, err
	}
	result := suiteResult{log: log + err.Error() + "\n", cutShort: !lastWord.MatchString(log)}
	for _, m := range failedTest.FindAllStringSubmatch(log, -1) {
		// A subtest speaks for its parent, so that an old failure cannot hide a new one beside it.
		result.failed = slices.DeleteFunc(result.failed, func(test string) bool { return strings.HasPrefix(m[1], test+"/") })
		result.failed = append(result.failed, m[1])
	}
	if len(result.failed) == 0 {
		result.failed = []string{wholePackage}
	} else if result.cutShort && !strings.Contains(log, "[recovered") { // a test that panics is named
		result.failed = append(result.failed, laterCrash)
	}
	return result, nil
}
