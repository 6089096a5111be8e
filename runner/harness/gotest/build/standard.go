package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/runner/harness/gotest/hooks"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// standardCache is a build cache of the standard library alone. Its commands see no
// project's files or settings, so that every project can start from a copy of it.
type standardCache struct {
	dir, goRoot, goCommand string
	box                    sandbox.Box
}

// unimportable matches the paths of the standard library that other code cannot import.
var unimportable = regexp.MustCompile(`(^|/)(internal|vendor)(/|$)|^cmd/`)

// BuildStandard fills the shared cache with the whole standard library. It keeps what it has done if it is interrupted.
func (t *Toolchain) BuildStandard(ctx context.Context) error {
	c := t.standard
	var all strings.Builder
	if _, err := c.box.Run(ctx, sandbox.Command{Args: []string{c.goCommand, "list", "-f", "{{if .GoFiles}}{{.ImportPath}}{{end}}", "std"}, Dir: "/", Timeout: buildTimeout, Stdout: &all}); err != nil {
		return err
	}
	if err := c.build(ctx, nil); err != nil { // what every project needs comes first
		return err
	}
	return c.build(ctx, strings.Fields(all.String()))
}

// build compiles and vets these packages, and testing, as the imports of a project would be.
func (c standardCache) build(ctx context.Context, packages []string) error {
	dir, err := os.MkdirTemp(c.box.Scratch, "standard-")
	if err != nil {
		return err
	}
	imports := "package standard\n\nimport _ \"testing\"\n"
	for _, path := range slices.DeleteFunc(packages, unimportable.MatchString) {
		imports += fmt.Sprintf("import _ %q\n", path)
	}
	overlay, err := hooks.Overlay(c.goRoot, filepath.Join(dir, "_hooks"))
	for name, content := range map[string]string{"go.mod": "module example.com/standard\n", "a.go": "package standard\n\nfunc F() {}\n", "a_test.go": imports} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	if err = cmp.Or(err, c.box.Adopt(dir)); err != nil {
		return err
	}
	box := c.box
	box.Writable = []string{c.dir, dir}
	for _, args := range [][]string{{"test", "-c", "-cover", "-vet=off", "-ldflags=-s -w", "-overlay=" + overlay}, {"vet"}} {
		if log, err := box.Run(ctx, sandbox.Command{Args: append([]string{c.goCommand}, args...), Dir: dir, Timeout: buildTimeout}); err != nil {
			return fmt.Errorf("building the standard library: %s%w", log, err)
		}
	}
	return nil
}

// SeedCache gives a project's own cache the standard packages that a tree imports, once for each version of Go.
func (t *Toolchain) SeedCache(ctx context.Context, s *Source) error {
	if t.standard == nil || len(s.standardImports) == 0 {
		return nil
	}
	marker := t.buildCache + ".seeded"
	if version, _ := os.ReadFile(marker); string(version) == t.Version {
		return nil
	}
	err := t.standard.build(ctx, slices.Sorted(maps.Keys(s.standardImports)))
	if err == nil || sandbox.IsFailure(err) || errors.Is(err, hooks.ErrUnfit) { // the project's own build will say why
		err = copyMissing(t.standard.dir, t.buildCache)
	}
	if err = cmp.Or(err, t.building.Adopt(t.buildCache)); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(t.Version), 0o644)
}

// copyMissing makes no links, since a write through one would reach every project.
func copyMissing(from, to string) error {
	root, err := os.OpenRoot(to) // whatever links a build has left there
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return cmp.Or(err, root.MkdirAll(name, 0o755))
		}
		target, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			return err
		}
		source, err := os.Open(filepath.Join(from, name))
		if err == nil {
			_, err = io.Copy(target, source)
			err = errors.Join(err, source.Close())
		}
		return errors.Join(err, target.Close())
	})
}
