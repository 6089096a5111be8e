package mirror

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/model"
)

// maxNesting bounds submodules within submodules.
const maxNesting = 5

// FetchSubmodules keeps, under [git.SubmoduleRef], the commits that a change has for the base's
// submodules. Only the project's own branches may name an address, since anybody could have written
// another commit. The error names those that could not be had; the runner reports them as missing.
func (m *Mirror) FetchSubmodules(ctx context.Context, change model.Change) error {
	if !m.repo.HasSubmodules(ctx, change.BaseCommit) {
		return nil
	}
	if known, err := m.Known(ctx, []string{change.BaseCommit}); err != nil || len(known) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	return m.fetchBelow(ctx, superproject{address: m.project.Repo}, change.Commits())
}

// A superproject is the project's repository, or a submodule that has submodules.
type superproject struct {
	path, address string
	depth         int
}

// fetchBelow reads the submodules from the first of the commits, and fetches what each of them pins.
func (m *Mirror) fetchBelow(ctx context.Context, parent superproject, commits []string) (failures error) {
	for _, declared := range m.declaredIn(ctx, commits[0]) {
		sub := superproject{path.Join(parent.path, declared.path), resolveAddress(parent.address, declared.address), parent.depth + 1}
		var pins []string
		for i, commit := range commits {
			pin, _ := m.repo.Run(ctx, "rev-parse", "--verify", "--quiet", commit+":"+declared.path) // empty if this side lacks it
			if pin == "" || slices.Contains(pins, pin) {
				continue
			}
			pins = append(pins, pin)
			err := m.keepSubmodule(ctx, sub, pin, i == 0)
			if err == nil && sub.depth < maxNesting {
				err = m.fetchBelow(ctx, sub, []string{pin})
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("submodule %s: %w", sub.path, err))
			}
		}
	}
	return failures
}

type declaration struct{ path, address string }

// declaredIn reads a commit's .gitmodules. One that is absent or malformed declares none.
func (m *Mirror) declaredIn(ctx context.Context, commit string) (all []declaration) {
	listing, _ := m.repo.Run(ctx, "config", "--null", "--no-includes", "--blob", commit+":.gitmodules", "--list")
	settings := map[string]string{}
	for entry := range strings.SplitSeq(listing, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	for key, value := range settings {
		if section, isPath := strings.CutSuffix(key, ".path"); isPath {
			all = append(all, declaration{value, settings[section+".url"]})
		}
	}
	return all
}

// keepSubmodule takes a commit that a contributor chose only from the submodule's own branches
// and tags: a forge also serves its forks' commits, of any size, to whoever asks by id.
func (m *Mirror) keepSubmodule(ctx context.Context, sub superproject, commit string, vouchedFor bool) error {
	ref := git.SubmoduleRef(sub.path, commit)
	if m.repo.Has(ctx, ref) {
		return nil
	}
	from, err := m.sourceOf(sub)
	if err != nil {
		return err
	}
	tips := "refs/submodule-tips/" + path.Base(path.Dir(ref))
	return m.repo.Exclusively(ctx, func() error {
		// A checkout has its branches under remotes, and often a detached HEAD.
		err := from.fetch(ctx, "+HEAD:"+tips+"/HEAD", "+refs/heads/*:"+tips+"/heads/*", "+refs/tags/*:"+tips+"/tags/*", "+refs/remotes/*:"+tips+"/remotes/*")
		if holder, _ := m.repo.Run(ctx, "for-each-ref", "--count=1", "--contains", commit, tips); holder == "" { // also if the commit is unknown
			if !vouchedFor {
				return errors.Join(fmt.Errorf("commit %.12s is on none of its branches or tags", commit), err)
			}
			if err := from.fetch(ctx, commit); err != nil {
				return err
			}
		}
		_, err = m.repo.Run(ctx, "update-ref", ref, commit+"^{commit}")
		return err
	})
}
