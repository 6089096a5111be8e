package settings

import (
	"encoding"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/internal/verdict"
)

// The types here check a value as it is read, from the file or from a flag.

// decodeText adds the line to an error of UnmarshalText, which yaml would not.
func decodeText(node *yaml.Node, into encoding.TextUnmarshaler) error {
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: expected a single value", node.Line)
	}
	if err := into.UnmarshalText([]byte(node.Value)); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// Percent is a fraction that is written as a percentage.
type Percent float64

// UnmarshalText requires the sign, since 0.5 could mean either of two things.
func (p *Percent) UnmarshalText(text []byte) error {
	number, hasSign := strings.CutSuffix(string(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := value > 0 && value < 100; err != nil || !hasSign || !inRange {
		return fmt.Errorf("%q is not a percentage between 0%% and 100%%, such as 5%%", text)
	}
	*p = Percent(value / 100)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Percent) UnmarshalYAML(node *yaml.Node) error { return decodeText(node, p) }

// Duration is a positive length of time.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil || value <= 0 {
		return fmt.Errorf("%q is not a length of time, such as 90s or 10m", text)
	}
	*d = Duration(value)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error { return decodeText(node, d) }

// Procs is a value of GOMAXPROCS.
type Procs int

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Procs) UnmarshalText(text []byte) error {
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || value < 1 || value > 1024 {
		return fmt.Errorf("%q is not a CPU count from 1 to 1024", text)
	}
	*p = Procs(value)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Procs) UnmarshalYAML(node *yaml.Node) error { return decodeText(node, p) }

// Pattern is a regular expression. The zero value matches everything.
type Pattern struct{ compiled *regexp.Regexp }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.compiled, err = regexp.Compile(string(text))
	return err
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) error { return decodeText(node, p) }

// Match reports whether the pattern occurs in a benchmark's name, which has no
// "Benchmark" prefix. A pattern that starts with that prefix is given it.
func (p Pattern) Match(name string) bool {
	if strings.HasPrefix(strings.TrimLeft(p.String(), "^("), "Benchmark") && p.compiled.MatchString("Benchmark"+name) {
		return true
	}
	return p.compiled == nil || p.compiled.MatchString(name)
}

// String returns the expression as it was written.
func (p Pattern) String() string {
	if p.compiled == nil {
		return ""
	}
	return p.compiled.String()
}

// Direction is "higher" or "lower".
type Direction verdict.Direction

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Direction) UnmarshalYAML(node *yaml.Node) error {
	value, known := map[string]verdict.Direction{"higher": verdict.HigherIsBetter, "lower": verdict.LowerIsBetter}[node.Value]
	if !known {
		return fmt.Errorf("line %d: %q is neither higher nor lower", node.Line, node.Value)
	}
	*d = Direction(value)
	return nil
}

// Weight is what a check's findings do to the vote.
type Weight string

// The weights.
const (
	Fail Weight = "fail"
	Warn Weight = "warn"
	Off  Weight = "off"
)

// UnmarshalYAML implements yaml.Unmarshaler.
func (w *Weight) UnmarshalYAML(node *yaml.Node) error {
	if *w = Weight(node.Value); !slices.Contains([]Weight{Fail, Warn, Off}, *w) {
		return fmt.Errorf("line %d: %q is not fail, warn or off", node.Line, node.Value)
	}
	return nil
}

// Packages are patterns as the go command takes them: import paths, or
// directories from the repository's root, with ... for any text.
type Packages []string

// Match reports whether any pattern covers a package. No patterns cover all.
func (patterns Packages) Match(importPath, dir string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		subject := importPath
		if IsDirectory(pattern) {
			pattern, subject = path.Clean(pattern), dir
		}
		expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\.\.`, `.*`)
		if parent, ok := strings.CutSuffix(expression, `/.*`); ok {
			expression = parent + `(/.*)?`
		}
		matched, _ := regexp.MatchString("^"+expression+"$", subject) // quoted, so well formed
		return matched
	})
}

// IsDirectory reports whether a package pattern names a directory and not an import path.
func IsDirectory(pattern string) bool {
	return pattern == "." || pattern == ".." || strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../")
}
