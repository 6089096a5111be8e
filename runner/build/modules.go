package build

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/patchbench/patchbench/runner/checkout"
)

// module is a directory with a go.mod.
type module struct {
	dir string
	// workspace is the value of GOWORK: the go.work that uses the module, or "off".
	workspace string
}

// IsIgnored reports whether the go command's patterns pass over a file.
func IsIgnored(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(element string) bool {
		return element == "testdata" || element == "vendor" || strings.HasPrefix(element, "_") || strings.HasPrefix(element, ".")
	})
}

func findModules(tree *checkout.Tree) []*module {
	var modules []*module
	for _, name := range tree.Names() {
		if path.Base(name) == "go.mod" && !IsIgnored(name) {
			modules = append(modules, &module{path.Dir(name), workspaceOf(tree, path.Dir(name))})
		}
	}
	return modules
}

// workspaceOf looks upwards as the go command does, but not out of the tree.
func workspaceOf(tree *checkout.Tree, moduleDir string) string {
	for dir := moduleDir; ; dir = path.Dir(dir) {
		name := path.Join(dir, "go.work")
		if data, err := tree.ReadFile(name); err == nil {
			work, err := modfile.ParseWork(name, data, nil)
			uses := func(use *modfile.Use) bool { return path.Join(dir, use.Path) == moduleDir }
			if err != nil || slices.ContainsFunc(work.Use, uses) {
				return tree.Path(name) // the go command explains a broken one
			}
			return "off"
		}
		if dir == "." {
			return "off"
		}
	}
}

// AnchorReplacements points each replace directive that leaves the tree at the
// directory that it means in the checkout which the tree was copied from.
func AnchorReplacements(tree *checkout.Tree, checkoutDir string) error {
	for _, m := range findModules(tree) {
		name := path.Join(m.dir, "go.mod")
		data, _ := tree.ReadFile(name)
		file, err := modfile.Parse(name, data, nil)
		if err != nil {
			continue // the go command will explain
		}
		edited := false
		for _, r := range slices.Clone(file.Replace) {
			target := path.Join(m.dir, r.New.Path)
			if r.New.Version == "" && !filepath.IsAbs(r.New.Path) && !filepath.IsLocal(target) {
				edited = file.AddReplace(r.Old.Path, r.Old.Version, filepath.Join(checkoutDir, target), "") == nil || edited
			}
		}
		if edited {
			if err := os.WriteFile(tree.Path(name), modfile.Format(file.Syntax), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}
