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

// offloadedShare is the collector's work on other cores during the timed part, over that part's length.
func offloadedShare(collections []collection, timedFrom, timed time.Duration) float64 {
	const startUp = 5 * time.Millisecond // our clock starts before the runtime's
	var total time.Duration
	for _, c := range collections {
		if c.at >= timedFrom-startUp {
			total += c.offloaded
		}
	}
	return float64(total) / float64(max(timed, 1))
}
