// Package patches reads schedcore's patch files: the series that leads from the
// starting tree to today's code, and those that were superseded or rejected.
package patches

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Dir is this folder's path from the repository's root.
const Dir = "schedcore/patches"

// A Patch is one file, which is its description followed by its diff.
type Patch struct {
	// Name is its path from Dir.
	Name              string
	Description, Diff string
}

// Issue returns "YARN-1" for "superseded/YARN-1.001.patch".
func (p Patch) Issue() string {
	key, _, _ := strings.Cut(path.Base(p.Name), ".")
	return key
}

// Subject is the description's first line.
func (p Patch) Subject() string {
	line, _, _ := strings.Cut(p.Description, "\n")
	return strings.TrimPrefix(line, "Subject: ")
}

// BaseIn returns how many patches of the series come before this one: as many
// as before its issue's revision there, or else all.
func (p Patch) BaseIn(series []Patch) int {
	if i := slices.IndexFunc(series, func(other Patch) bool { return other.Issue() == p.Issue() }); i >= 0 {
		return i
	}
	return len(series)
}

// Read returns the series in order, and the patches outside it. Root is the repository's.
func Read(root fs.FS) (series, others []Patch, err error) {
	list, err := fs.ReadFile(root, Dir+"/series")
	if err != nil {
		return nil, nil, err
	}
	if series, err = readEach(root, strings.Fields(string(list))); err != nil {
		return nil, nil, err
	}
	names, _ := fs.Glob(root, Dir+"/*/*.patch") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, Dir+"/")
	}
	others, err = readEach(root, names)
	return series, others, err
}

func readEach(root fs.FS, names []string) (patches []Patch, err error) {
	for _, name := range names {
		content, err := fs.ReadFile(root, path.Join(Dir, name))
		if err != nil {
			return nil, err
		}
		start := strings.Index("\n"+string(content), "\ndiff --git ")
		if start < 0 {
			return nil, fmt.Errorf("%s holds no git diff", name)
		}
		patches = append(patches, Patch{name, string(content[:start]), string(content[start:])})
	}
	return patches, nil
}
