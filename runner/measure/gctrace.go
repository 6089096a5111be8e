package measure

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/runner/sandbox"
)

// collection is one cycle of the garbage collector.
type collection struct {
	// at counts from the start of the process.
	at time.Duration
	// offloaded is the marking that background and idle workers did.
	offloaded time.Duration
}

// withGCTrace returns the GODEBUG entry that adds the trace to what the box would have.
func withGCTrace(box sandbox.Box) string {
	inherited := "GODEBUG="
	env := box.Env
	if !box.Confined {
		env = slices.Concat(os.Environ(), env)
	}
	for _, entry := range env {
		if strings.HasPrefix(entry, "GODEBUG=") {
			inherited = entry + ","
		}
	}
	return inherited + "gctrace=1"
}

// gcLine follows the format in the runtime package's documentation.
var gcLine = regexp.MustCompile(`(?m)^gc \d+ @([\d.]+)s .* ms clock, [\d.]+\+[\d.]+/([\d.]+)/([\d.]+)\+[\d.]+ ms cpu.*\n`)

// readGCTrace splits a process's standard error into collections and the rest.
// A trace that cannot be read shows none, and the collector's threads then count as parallel code.
func readGCTrace(file *os.File) (collections []collection, rest string) {
	const most = 4 << 20
	text, _ := io.ReadAll(io.NewSectionReader(file, 0, most))
	for _, m := range gcLine.FindAllStringSubmatch(string(text), -1) {
		number := func(i int) float64 {
			v, _ := strconv.ParseFloat(m[i], 64)
			return v
		}
		if !strings.HasSuffix(m[0], "(forced)\n") { // the testing package forces one before each run
			collections = append(collections, collection{duration(number(1)), duration((number(2) + number(3)) / 1000)})
		}
	}
	return collections, string(gcLine.ReplaceAll(text, nil))
}

// collector is what the garbage collector did on other cores, as shares of the timed part.
type collector struct {
	// offloaded is the marking that a single core would have to do itself.
	offloaded float64
	// stir is a generous guess at all its activity, with the waking and sweeping that the trace leaves out.
	stir float64
}

func collectorOf(collections []collection, timedFrom, timed time.Duration) collector {
	const perCycle = 400 * time.Microsecond
	var c collector
	for _, cycle := range collections {
		if cycle.at >= timedFrom {
			c.offloaded += float64(cycle.offloaded) / float64(max(timed, 1))
			c.stir += float64(2*cycle.offloaded+perCycle) / float64(max(timed, 1))
		}
	}
	return c
}
