package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Flag is an argument for test binaries, spelled as they take it: -test.short, or -size=10.
type Flag string

// openTestFlags are the flags of go test that a project may set.
var openTestFlags = []string{"short", "parallel", "fullpath", "benchmem", "memprofilerate", "blockprofilerate", "mutexprofilefraction"}

// reservedTestFlags are the others, which decide what runs and what it prints. Some have a key to use in their place.
var reservedTestFlags = map[string]string{
	"bench": "bench", "skip": "exclude", "cpu": "cpu", "benchtime": "budget", "count": "budget", "timeout": "timeout",
	"run": "", "list": "", "v": "", "json": "", "failfast": "", "shuffle": "", "fuzz": "", "fuzztime": "", "fuzzminimizetime": "",
	"cpuprofile": "", "memprofile": "", "blockprofile": "", "mutexprofile": "", "coverprofile": "", "trace": "", "outputdir": "", "artifacts": "",
}

var flagSyntax = regexp.MustCompile(`(?s)^--?(test\.)?([^-=\s][^=\s]*)(=.*)?$`)

// UnmarshalText takes a flag as go test does.
func (f *Flag) UnmarshalText(text []byte) error {
	m := flagSyntax.FindStringSubmatch(string(text))
	if m == nil {
		return fmt.Errorf("%q is not a flag; write each as -name or -name=value", text)
	}
	prefix, name, value := m[1], m[2], m[3]
	key, reserved := reservedTestFlags[name]
	switch {
	case slices.Contains(openTestFlags, name):
		prefix = "test."
	case key != "":
		return fmt.Errorf("patchbench sets -%s itself; use the key %q", name, key)
	case reserved || prefix != "":
		return fmt.Errorf("patchbench decides on -%s itself", name)
	case name == "tags":
		return fmt.Errorf("-tags is for the build; use the key %q", name)
	case slices.Contains([]string{"race", "gcflags", "ldflags", "asmflags", "trimpath", "pgo", "cover"}, name):
		return fmt.Errorf("-%s is for the build; put it in GOFLAGS, under the key %q", name, "env")
	}
	*f = Flag("-" + prefix + name + value)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (f *Flag) UnmarshalYAML(node *yaml.Node) error { return decodeText(node, f) }

// Name has no dash and no value.
func (f Flag) Name() string {
	name, _, _ := strings.Cut(string(f[1:]), "=")
	return name
}

// IsOwn reports whether it is for a package's own code to define, and not for package testing.
func (f Flag) IsOwn() bool { return !strings.HasPrefix(string(f), "-test.") }

var goFlagsWord = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// SplitGoFlags cuts a value of GOFLAGS into flags, as the go command does.
func SplitGoFlags(text string) (flags []string) {
	for _, m := range goFlagsWord.FindAllStringSubmatch(text, -1) {
		flags = append(flags, m[1]+m[2]+m[3])
	}
	return flags
}

// TestFlags picks out of GOFLAGS what go test would pass to a test binary: those that we pass too, and those that we must not.
func TestFlags(goFlags []string) (passed []Flag, dropped []string) {
	for _, text := range goFlags {
		m := flagSyntax.FindStringSubmatch(text)
		if m == nil {
			continue // the go command explains it
		}
		if _, reserved := reservedTestFlags[m[2]]; reserved {
			dropped = append(dropped, text)
		} else if slices.Contains(openTestFlags, m[2]) {
			passed = append(passed, Flag("-test."+m[2]+m[3]))
		}
	}
	return passed, dropped
}
