package postgres

import (
	"context"
	"errors"
	"os/exec"
)

var errUnsupported = errors.New("the private Postgres needs Linux or macOS: pass --database-url")

type account struct{}

func serverAccount() (*account, error) { return nil, errUnsupported }

func (*account) own(string) error { return errUnsupported }

func (*account) command(context.Context, string, string, ...string) (*exec.Cmd, func(), error) {
	return nil, nil, errUnsupported
}
