package mirror

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"

	"github.com/patchbench/patchbench/internal/git"
)

// A remote is a repository's address: SCHEME://[USER@]HOST[:PORT]/PATH, or [USER@]HOST:PATH for SSH.
type remote struct {
	// site is all that comes before the path.
	site, host, path string
}

var (
	scpLike = regexp.MustCompile(`^((?:[^/@:]+@)?([^/@:]+):)(.*)$`)
	// plainPath has nothing that a host could read as a way to another repository.
	plainPath = regexp.MustCompile(`^/?[\w~][\w.~-]*(/[\w~][\w.~-]*)*$`)
)

// parseRemote reports false for a path on this machine.
func parseRemote(address string) (remote, bool) {
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		return remote{(&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: "/"}).String(), strings.ToLower(u.Hostname()), strings.Trim(u.Path, "/")}, u.Host != ""
	}
	if m := scpLike.FindStringSubmatch(address); m != nil {
		return remote{m[1], strings.ToLower(m[2]), strings.TrimSuffix(m[3], "/")}, true
	}
	return remote{}, false
}

// resolveAddress follows an address that starts with ./ or ../ from that of the superproject.
func resolveAddress(parent, address string) string {
	if r, isRemote := parseRemote(parent); isRemote && (strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../")) {
		return r.site + path.Join(r.path, address)
	}
	return address
}

// A source is where a submodule is fetched from, and the mirror as it may ask there.
type source struct {
	repo    git.Repo
	address string
}

func (s source) fetch(ctx context.Context, refspecs ...string) error {
	_, err := s.repo.Run(ctx, append([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", "--", s.address}, refspecs...)...)
	if err != nil { // the address may hold the project's password
		return errors.New(strings.ReplaceAll(err.Error(), s.address, HiddenAddress))
	}
	return nil
}

// sourceOf keeps to what a site administrator has opened to the project. Those who
// commit to it must not be able to point the server, or its credentials, anywhere else.
func (m *Mirror) sourceOf(sub superproject) (source, error) {
	own, projectIsRemote := parseRemote(m.project.Repo)
	if !projectIsRemote {
		if dir := checkedOut(strings.TrimPrefix(m.project.Repo, "file://"), sub.path); dir != "" {
			return source{m.repo, dir}, nil
		}
	}
	r, isRemote := parseRemote(sub.address)
	onOwnHost := projectIsRemote && r.host == own.host
	switch {
	case !isRemote || !plainPath.MatchString(r.path):
		return source{}, errors.New("it is not checked out in the project's directory, and its address is no plain URL")
	case onOwnHost && module.MatchPrefixPatterns(m.project.PrivateModules, r.host+"/"+strings.TrimSuffix(r.path, ".git")):
		return source{m.repo.WithEnv(m.upstreamEnv()...), own.site + r.path}, nil
	case onOwnHost:
		return source{anonymous(m.repo), own.webSite() + r.path}, nil
	case m.project.ValidateFork(r.webSite()+r.path) != nil:
		return source{}, errors.New(r.host + " is neither the repository's host nor one of the project's fork hosts")
	}
	return source{anonymous(m.repo), r.webSite() + r.path}, nil
}

// webSite is where the host answers strangers.
func (r remote) webSite() string {
	if u, err := url.Parse(r.site); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return u.Scheme + "://" + u.Host + "/"
	}
	return "https://" + r.host + "/"
}

// checkedOut returns the directory of a submodule in a checkout, if it is there and behind no link.
func checkedOut(checkout, submodule string) string {
	root, err := filepath.EvalSymlinks(checkout)
	if err != nil || !filepath.IsLocal(submodule) {
		return ""
	}
	marker := filepath.Join(root, submodule, ".git")
	if real, err := filepath.EvalSymlinks(marker); err != nil || real != marker {
		return ""
	}
	return filepath.Dir(marker)
}

// anonymous returns the repository as it fetches over HTTP with none of the server's credentials, and follows no redirect.
func anonymous(repo git.Repo, settings ...string) git.Repo {
	repo = repo.WithEnv("GIT_ALLOW_PROTOCOL=https:http", "HOME="+repo.Dir, "XDG_CONFIG_HOME=", "NETRC="+os.DevNull,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_PARAMETERS=", "GIT_ASKPASS=", "SSH_ASKPASS=")
	return repo.WithConfig(append(settings, "credential.helper", "", "http.followRedirects", "false",
		"maintenance.auto", "false", "http.lowSpeedLimit", "1", "http.lowSpeedTime", "30")...)
}
