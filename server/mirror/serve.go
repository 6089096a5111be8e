package mirror

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/model"
)

// ServeFetch answers either request of git's smart HTTP protocol, version 2, for fetching only.
func (m *Mirror) ServeFetch(w http.ResponseWriter, r *http.Request) error {
	repo := m.repo.WithEnv("GIT_PROTOCOL=version=2")
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		cmd := repo.Command(r.Context(), "upload-pack", "--stateless-rpc", "--advertise-refs", ".")
		cmd.Stdout = w
		return cmd.Run()
	}
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return model.Refuse(model.ErrInvalid, "reading the request: %v", err)
		}
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	cmd := repo.Command(r.Context(), "upload-pack", "--stateless-rpc", ".")
	cmd.Stdin, cmd.Stdout = body, w
	return cmd.Run()
}

// ServeModule answers a module proxy request, such as example.com/m/@v/v1.0.0.zip,
// for the project's private modules. Others are not found, which sends go on to the next proxy.
func (m *Mirror) ServeModule(w http.ResponseWriter, r *http.Request, request string) error {
	escapedPath, file, _ := strings.Cut(request, "/@v/")
	extension := path.Ext(file)
	name, nameErr := module.UnescapePath(escapedPath)
	version, versionErr := module.UnescapeVersion(strings.TrimSuffix(file, extension))
	if nameErr != nil || versionErr != nil || version != module.CanonicalVersion(version) ||
		!module.MatchPrefixPatterns(m.project.PrivateModules, name) || !slices.Contains([]string{".info", ".mod", ".zip"}, extension) {
		return model.Refuse(model.ErrNotFound, "not a private module of this project")
	}

	dir := filepath.Join(m.dir, "modules")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The go.mod keeps go from taking a module around the data directory for its own.
	if err := m.repo.Exclusively(r.Context(), func() error {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return nil
		}
		return os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module downloads\n"), 0o600)
	}); err != nil {
		return err
	}
	cmd := exec.CommandContext(r.Context(), "go", "mod", "download", "-json", name+"@"+version)
	cmd.Dir = dir
	cmd.Env = slices.Concat(git.Environ(), m.upstreamEnv(), []string{
		"GOMODCACHE=" + filepath.Join(dir, "cache"), "GOFLAGS=-modcacherw", "GOWORK=off", "GOTOOLCHAIN=local",
		"GOPROXY=direct", "GOSUMDB=off", "GOVCS=*:git", "GIT_TERMINAL_PROMPT=0",
	})
	out, runErr := cmd.Output()
	var download struct{ Error, Info, GoMod, Zip string }
	if err := json.Unmarshal(out, &download); err != nil {
		return fmt.Errorf("go mod download %s@%s: %w", name, version, errors.Join(runErr, err))
	}
	if download.Error != "" {
		return model.Refuse(model.ErrUnavailable, "%s", strings.ReplaceAll(download.Error, m.dir, "MIRROR"))
	}
	http.ServeFile(w, r, map[string]string{".info": download.Info, ".mod": download.GoMod, ".zip": download.Zip}[extension])
	return nil
}
