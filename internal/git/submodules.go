package git

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// SubmoduleRefs is where a bare repository keeps its submodules' commits.
const SubmoduleRefs = "refs/submodules/"

// SubmoduleRef keeps a commit for the submodule at one path from the root. Naming
// the path keeps a patch from having a large submodule checked out many times over.
func SubmoduleRef(path, commit string) string {
	return fmt.Sprintf("%s%x/%s", SubmoduleRefs, sha256.Sum256([]byte(path)), commit)
}

// HasSubmodules reports whether a commit declares any.
func (r Repo) HasSubmodules(ctx context.Context, commit string) bool {
	_, err := r.Run(ctx, "cat-file", "-e", commit+":.gitmodules")
	return err == nil
}
