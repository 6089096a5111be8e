package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/internal/client"
	"github.com/patchbench/patchbench/internal/model"
)

type projectCommand struct {
	Add projectAddCommand `cmd:"" help:"Add a project to the server."`
	Set projectSetCommand `cmd:"" help:"Change a project's settings, and print them."`

	Invite      projectInviteCommand      `cmd:"" help:"Print an invitation link for one person."`
	Invitations projectInvitationsCommand `cmd:"" help:"List the invitations that can still be used."`
	Withdraw    projectWithdrawCommand    `cmd:"" help:"Withdraw an invitation."`

	Connect    projectConnectCommand    `cmd:"" help:"Measure a tracker's requests or patches, and post the votes there."`
	Disconnect projectDisconnectCommand `cmd:"" help:"Forget a tracker and its token."`
}

type projectFlags struct {
	Name           string  `arg:"" help:"The project's name."`
	Repo           *string `placeholder:"URL_OR_PATH" help:"Its git repository, as the server reaches it."`
	Credential     *string `env:"PATCHBENCH_CREDENTIAL" placeholder:"USER:PASSWORD" help:"A password or token for a private repository."`
	Visibility     *string `enum:"private,public,open" placeholder:"WHO" help:"private (at first), public (anybody reads) or open (anybody signed in also submits)."`
	ForkHosts      *string `placeholder:"HOST,..." help:"Hosts that forks may be fetched from."`
	RunnerLabel    *string `placeholder:"LABEL" help:"Use only runners with this label."`
	PrivateModules *string `placeholder:"PATTERN,..." help:"Modules that the server fetches with the credential, as in GOPRIVATE."`
	clientFlags    `embed:""`
}

func (f projectFlags) settings() model.ProjectSettings {
	settings := model.ProjectSettings{
		Repo: f.Repo, Credential: f.Credential, Visibility: (*model.Visibility)(f.Visibility),
		RunnerLabel: f.RunnerLabel, PrivateModules: f.PrivateModules,
	}
	if f.ForkHosts != nil {
		settings.ForkHosts = model.SplitHosts(*f.ForkHosts)
	}
	if f.Repo != nil {
		// The server has another working directory.
		if _, err := os.Stat(*f.Repo); err == nil {
			if path, err := filepath.Abs(*f.Repo); err == nil {
				settings.Repo = &path
			}
		}
	}
	return settings
}

type projectAddCommand struct {
	projectFlags `embed:""`
}

func (c *projectAddCommand) Run(ctx context.Context, std streams) error {
	if c.Repo == nil {
		return errors.New("name the project's repository with --repo")
	}
	var project model.Project
	if err := c.client().Call(ctx, http.MethodPost, "/projects", model.NewProject{Name: c.Name, ProjectSettings: c.settings()}, &project); err != nil {
		return err
	}
	_, err := fmt.Fprintf(std.out, "Added the %s project %s: %s%s\n", project.Visibility, project.Name, strings.TrimSuffix(c.Server, "/"), client.ProjectPath(project.Name))
	return err
}

type projectSetCommand struct {
	projectFlags `embed:""`
}

func (c *projectSetCommand) Run(ctx context.Context, std streams) error {
	var project model.Project
	if err := c.client().Call(ctx, http.MethodPatch, client.ProjectPath(c.Name), c.settings(), &project); err != nil {
		return err
	}
	return printJSON(std, project)
}
