package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	sourceDir = "schedcore"
	patchDir  = sourceDir + "/patches"
)

type patch struct {
	name              string // its path from patchDir
	description, diff string
}

func readSeries(root string) ([]patch, error) {
	list, err := os.ReadFile(path.Join(root, patchDir, "series"))
	if err != nil {
		return nil, err
	}
	return readPatches(root, strings.Fields(string(list)))
}

// readOthers returns the rejected and superseded patches.
func readOthers(root string) ([]patch, error) {
	names, err := fs.Glob(os.DirFS(path.Join(root, patchDir)), "*/*.patch")
	if err != nil {
		return nil, err
	}
	return readPatches(root, names)
}

func readPatches(root string, names []string) (patches []patch, err error) {
	for _, name := range names {
		content, err := os.ReadFile(path.Join(root, patchDir, name))
		if err != nil {
			return nil, err
		}
		start := strings.Index("\n"+string(content), "\ndiff --git ")
		if start < 0 {
			return nil, fmt.Errorf("%s holds no git diff", name)
		}
		patches = append(patches, patch{name, string(content[:start]), string(content[start:])})
	}
	return patches, nil
}

// issue returns "YARN-1" for "superseded/YARN-1.001.patch".
func (p patch) issue() string {
	key, _, _ := strings.Cut(path.Base(p.name), ".")
	return key
}

// baseIn returns how many patches of the series come before this one: as many
// as before its issue's revision there, or else all.
func (p patch) baseIn(series []patch) int {
	if i := slices.IndexFunc(series, func(other patch) bool { return other.issue() == p.issue() }); i >= 0 {
		return i
	}
	return len(series)
}
