package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/disk"
	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/web"
)

var statuses = map[error]int{
	model.ErrInvalid:     http.StatusBadRequest,
	model.ErrSignedOut:   http.StatusUnauthorized,
	model.ErrForbidden:   http.StatusForbidden,
	model.ErrNotFound:    http.StatusNotFound,
	model.ErrConflict:    http.StatusConflict,
	model.ErrGone:        http.StatusGone,
	model.ErrTooLarge:    http.StatusRequestEntityTooLarge,
	model.ErrTooMany:     http.StatusTooManyRequests,
	model.ErrUnavailable: http.StatusServiceUnavailable,
}

// explain picks the status and the text for the caller, and logs what they are not told.
func (s *Server) explain(err error) (status int, message string) {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		return statuses[refusal.Category], model.Printable(refusal.Message)
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		if tooLarge.Limit == maxUpload {
			return http.StatusRequestEntityTooLarge, fmt.Sprintf("the upload is over the limit of %d MiB for a patch, or %d MiB for commits", patch.MaxSize>>20, model.MaxPackSize>>20)
		}
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d MiB", tooLarge.Limit>>20)
	}
	if httpErr, ok := errors.AsType[*echo.HTTPError](err); ok && httpErr.Code < 500 {
		return httpErr.Code, fmt.Sprint(httpErr.Message)
	}
	if errors.Is(err, context.Canceled) {
		return http.StatusServiceUnavailable, "the request was cut short"
	}
	s.log.Error("request failed", "error", err)
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return http.StatusServiceUnavailable, "the database does not answer: try again shortly"
	}
	// Postgres, which may be on another disk, passes the system's words on.
	if disk.Full(s.config.DataDir) || strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		return http.StatusInsufficientStorage, "the server's disk is full: tell its operator"
	}
	return http.StatusInternalServerError, "the server failed; its log has the cause"
}

func problem(status int, message string) *huma.ErrorModel {
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: message}
}

func (s *Server) writeError(err error, c echo.Context) {
	status, message := s.explain(err)
	if c.Response().Committed {
		return
	}
	if status == http.StatusUnauthorized {
		c.Response().Header().Set("WWW-Authenticate", "Bearer")
	}
	switch r := c.Request(); {
	case strings.HasPrefix(r.URL.Path, apiPrefix):
		c.Response().Header().Set("Content-Type", "application/problem+json")
		err = c.JSON(status, problem(status, message))
	case !strings.Contains(r.Header.Get("Accept"), "text/html"):
		err = c.String(status, message+"\n")
	case status == http.StatusUnauthorized:
		next := "/"
		if r.Method == http.MethodGet {
			next = r.URL.RequestURI()
		}
		err = render(c, status, s.signInPage(next))
	default:
		err = render(c, status, web.ErrorPage{Title: http.StatusText(status), Message: message})
	}
	if err != nil {
		s.log.Debug("sending an error", "error", err)
	}
}

func render(c echo.Context, status int, page web.Page) error {
	html, err := web.Render(visitOf(c.Request().Context()).caller, page)
	if err != nil {
		return err
	}
	return c.HTMLBlob(status, html)
}

// formOutcome is the status and the message with which a form comes back after err, which may be nil.
func (s *Server) formOutcome(err error) (int, string) {
	if err == nil {
		return http.StatusOK, ""
	}
	return s.explain(err)
}
