package main

import (
	"context"
	"encoding/json"
	"fmt"
)

type cancelCommand struct {
	ID          int64 `arg:"" help:"The comparison's number."`
	clientFlags `embed:""`
}

func (c *cancelCommand) Run(ctx context.Context, std streams) error {
	if err := c.client().Cancel(ctx, c.ID); err != nil {
		return err
	}
	_, err := fmt.Fprintf(std.out, "Canceled comparison %d.\n", c.ID)
	return err
}

type rerunCommand struct {
	ID        int64 `arg:"" help:"The comparison's number."`
	waitFlags `embed:""`
}

func (c *rerunCommand) Run(ctx context.Context, std streams) error {
	comparison, err := c.client().Rerun(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.follow(ctx, std, comparison)
}

func printJSON(std streams, value any) error {
	encoder := json.NewEncoder(std.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
