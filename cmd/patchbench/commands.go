package main

import "github.com/alecthomas/kong"

// commands is the command line.
type commands struct {
	measuringCommands `embed:""`

	Version kong.VersionFlag `help:"Print the version."`
}
