package main

// measuringCommands need no service to be running.
type measuringCommands struct {
	Compare compareCommand `cmd:"" help:"Compare a patch, a branch or the working tree with a base."`
	Diff    diffCommand    `cmd:"" help:"Compare two files of results that were measured elsewhere."`
	Demo    demoCommand    `cmd:"" help:"Start the service, with schedcore and its patches submitted."`

	Completion completionCommand `cmd:"" help:"Print the completion script for a shell."`
	Complete   completeCommand   `cmd:"" hidden:"" passthrough:""`
}
