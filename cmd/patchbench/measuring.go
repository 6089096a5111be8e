package main

// measuringCommands need no service to be running.
type measuringCommands struct{}
