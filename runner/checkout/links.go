package checkout

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Links are a tree's symbolic links that stay inside it, each with the name that it points to.
type Links map[string]string

// Links reads the tree's links.
func (t *Tree) Links() Links {
	links := Links{}
	for name, f := range t.files {
		if f.mode&fs.ModeSymlink == 0 {
			continue
		}
		target, err := os.Readlink(t.Path(name))
		if joined := path.Join(path.Dir(name), filepath.ToSlash(target)); err == nil && !filepath.IsAbs(target) && filepath.IsLocal(joined) {
			links[name] = joined
		}
	}
	return links
}

// Aliases returns a name, and then the others by which links, or chains of them, lead to the same file.
func (links Links) Aliases(name string) []string {
	// Links to their own parents give names without end, so each is followed only a few times.
	const mostUses = 8
	names, uses := []string{name}, map[string]int{}
	for i := 0; i < len(names); i++ {
		for link, target := range links {
			if !IsUnder(names[i], target) || uses[link] >= mostUses {
				continue
			}
			rest := names[i]
			if target != "." {
				rest = strings.TrimPrefix(rest, target)
			}
			if alias := path.Join(link, rest); !slices.Contains(names, alias) {
				names = append(names, alias)
				uses[link]++
			}
		}
	}
	return names
}
