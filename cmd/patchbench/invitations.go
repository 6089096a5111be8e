package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/patchbench/patchbench/internal/client"
	"github.com/patchbench/patchbench/internal/model"
)

type invitationArgs struct {
	Name        string `arg:"" help:"The project's name."`
	clientFlags `embed:""`
}

func (a invitationArgs) path() string { return client.ProjectPath(a.Name) + "/invitations" }

type projectInviteCommand struct {
	invitationArgs `embed:""`
	Role           model.Role `enum:"contributor,reviewer,admin" default:"contributor" help:"One of ${enum}."`
}

func (c *projectInviteCommand) Run(ctx context.Context, std streams) error {
	var link model.InvitationLink
	if err := c.client().Call(ctx, http.MethodPost, c.path(), map[string]model.Role{"role": c.Role}, &link); err != nil {
		return err
	}
	_, err := fmt.Fprintln(std.out, link.URL)
	return err
}

type projectInvitationsCommand struct {
	invitationArgs `embed:""`
}

func (c *projectInvitationsCommand) Run(ctx context.Context, std streams) error {
	var open []model.Invitation
	if err := c.client().Call(ctx, http.MethodGet, c.path(), nil, &open); err != nil {
		return err
	}
	return printJSON(std, open)
}

type projectWithdrawCommand struct {
	invitationArgs `embed:""`
	ID             int64 `arg:"" help:"The invitation's id, as invitations lists it."`
}

func (c *projectWithdrawCommand) Run(ctx context.Context) error {
	return c.client().Call(ctx, http.MethodDelete, fmt.Sprint(c.path(), "/", c.ID), nil, nil)
}
