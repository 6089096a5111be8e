package build

import "regexp"

var (
	fullDisk = regexp.MustCompile(`(?m)^.*: (no space left on device|disk quota exceeded)$`)
	// These are the go command's words for a toolchain or a network that is not to be had.
	runnerLacks = regexp.MustCompile(`(?m)^.*(` + unfitToolchain + `|requires go >= .*\(running go |toolchain not available|(compile|link|asm|cgo): signal: killed` +
		`|": (dial tcp|tls: |proxyconnect|net/http: |read tcp|EOF|context deadline)|reading https?://\S+: (5\d\d|429) ).*$`)
)

// FullDisk returns the line of a build log that says the disk is full, or "".
func FullDisk(log string) string { return fullDisk.FindString(log) }

// RunnerFault returns the line of a build log that blames this machine and not the code, or "".
func RunnerFault(log string) string { return runnerLacks.FindString(log) }
