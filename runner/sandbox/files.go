package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll removes a directory even if a test has left parts of it read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Errors on the way show again in the second attempt.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// nobody is the account that confined processes run under if we are root.
const nobody = 65534

// Adopt lets the box's processes write to a directory and all in it.
func (b Box) Adopt(dir string) error {
	if !b.Confined || os.Geteuid() != 0 {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
}

// MakeDir makes a directory that the box's processes can write to, unless it exists.
func (b Box) MakeDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return b.Adopt(dir)
}
