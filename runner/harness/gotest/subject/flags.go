package subject

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// fitFlags takes from a program the flags that are for other packages. One that the
// base's tests define stays, so that a patch which drops it fails, and does not get its default.
func (s *Subject) fitFlags(ctx context.Context, program *build.Program, dir string) error {
	unknown, err := s.unknownFlagsOf(ctx, program)
	if len(unknown) == 0 || err != nil {
		return err
	}
	onBase, _, err := s.connected(ctx, s.own(report.BaseSide), s.change.BaseDir(dir))
	unknownOnBase := unknown
	if onBase != nil {
		unknownOnBase, err = s.unknownFlagsOf(ctx, onBase)
	}
	program.Plain.Flags = slices.DeleteFunc(slices.Clone(program.Plain.Flags), func(flag settings.Flag) bool {
		return slices.Contains(unknown, flag.Name()) && slices.Contains(unknownOnBase, flag.Name())
	})
	return err
}

var undefinedFlag = regexp.MustCompile(`(?m)flag provided but not defined: -(\S+)$`)

// unknownFlagsOf asks the program itself, since any package that it imports may define a flag.
func (s *Subject) unknownFlagsOf(ctx context.Context, program *build.Program) (names []string, err error) {
	binary := program.Plain
	if names, asked := s.unknownFlags[binary.Path]; asked {
		return names, nil
	}
	for slices.ContainsFunc(binary.Flags, settings.Flag.IsOwn) {
		command := binary.Command("-test.list=^$")
		command.Timeout = s.Settings.BenchmarkTimeout()
		log, err := binary.Box.Run(ctx, command)
		if err != nil && !sandbox.IsFailure(err) {
			return nil, err
		}
		m := undefinedFlag.FindStringSubmatch(log)
		if m == nil || slices.Contains(names, m[1]) {
			break
		}
		names = append(names, m[1])
		binary.Flags = slices.DeleteFunc(slices.Clone(binary.Flags), func(flag settings.Flag) bool { return flag.Name() == m[1] })
	}
	s.unknownFlags[binary.Path] = names
	return names, nil
}

// noteUnusedFlags points out what may be a typing error.
func (s *Subject) noteUnusedFlags() {
	asked := slices.Collect(maps.Values(s.unknownFlags))
	for _, flag := range s.Settings.Flags {
		if len(asked) > 0 && !slices.ContainsFunc(asked, func(unknown []string) bool { return !slices.Contains(unknown, flag.Name()) }) {
			s.Note("No package that was run defines the flag -" + flag.Name() + ".")
		}
	}
}
