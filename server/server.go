// Package server is the service's HTTP side: the API, the pages, sign-in, and
// what runners fetch.
//
// Every route is registered with a rule that says who may use it, and one
// middleware enforces the rules before any handler runs. Handlers parse, call
// a method that pages and API share, and return errors; a [model.Refusal] is
// shown to the caller and any other error is only logged.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/secret"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/server/mirror"
)

// Config is what a server needs.
type Config struct {
	Store *store.Store
	Key   *secret.Key
	Log   *slog.Logger
	// DataDir is an absolute path. The server keeps only caches in it.
	DataDir string
	// URL is the address that people use. If it is empty, links follow each request's Host.
	URL string
	// RunnerURL is the address that runners are told to fetch commits from.
	RunnerURL string
	// BehindProxy takes a client's address from X-Forwarded-For, when a private address sends it.
	BehindProxy bool
	// MaxQueued caps each person's unfinished comparisons.
	MaxQueued int
	// RequestsPerSecond is what one client may keep up. It may burst to ten times that.
	RequestsPerSecond int
	// LogRetention is how long logs and profiles are kept; 0 is for ever.
	LogRetention time.Duration
	// NoHistory keeps idle runners from measuring the default branch.
	NoHistory bool
	OIDC      OIDCConfig
}

// A Server answers HTTP requests and looks after the queue.
type Server struct {
	config  Config
	store   *store.Store
	log     *slog.Logger
	echo    *echo.Echo
	rules   map[string]rule // by method and route
	metrics *metrics
}

// New builds a server. It does no I/O.
func New(config Config) *Server {
	config.URL = strings.TrimSuffix(config.URL, "/")
	s := &Server{config: config, store: config.Store, log: config.Log, echo: echo.New(), rules: map[string]rule{}}
	s.metrics = newMetrics(s.store)
	s.echo.HTTPErrorHandler = s.writeError
	s.useMiddleware()
	s.addRoutes()
	s.addAPI()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		// Routed as GET on a copy, so that net/http still leaves the body out.
		r = r.Clone(r.Context())
		r.Method = http.MethodGet
	}
	s.echo.ServeHTTP(w, r)
}

// Run serves on the listener until ctx ends, and then lets open requests finish.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler: s, ReadHeaderTimeout: 20 * time.Second, ReadTimeout: 30 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.keepUp(ctx) })
	group.Go(func() error { return s.deliver(ctx, time.Second) })
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if web.Shutdown(grace) != nil {
			return web.Close()
		}
		return nil
	})
	return group.Wait()
}

func (s *Server) mirror(project model.Project) (*mirror.Mirror, error) {
	credential, err := s.config.Key.Open(project.Credential)
	if err != nil {
		return nil, model.Refuse(model.ErrUnavailable, "%v", err)
	}
	return mirror.New(filepath.Join(s.config.DataDir, "mirrors"), project, credential), nil
}

// freshMirror returns the project's mirror as its repository stands now.
func (s *Server) freshMirror(ctx context.Context, project model.Project) (*mirror.Mirror, error) {
	m, err := s.mirror(project)
	if err != nil {
		return nil, err
	}
	return m, m.Update(ctx)
}
