package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed completions
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c *completionCommand) Run(std streams) error {
	script, err := completionScripts.ReadFile("completions/patchbench." + c.Shell)
	if err == nil {
		_, err = std.out.Write(script)
	}
	return err
}

// completeCommand answers the completion scripts. If it prints nothing, the shell offers files.
type completeCommand struct {
	// Words follow the program's name. The last is being typed, and may be empty.
	Words []string `arg:""`
}

func (c *completeCommand) Run(parsed *kong.Context, std streams) error {
	before, typed := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	for _, choice := range choices(parsed.Model.Node, before, typed) {
		if strings.HasPrefix(choice, typed) {
			if _, err := fmt.Fprintln(std.out, choice); err != nil {
				return err
			}
		}
	}
	return nil
}

func choices(command *kong.Node, before []string, typed string) (words []string) {
	previous := ""
	for _, previous = range before {
		if i := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == previous }); i >= 0 {
			command = command.Children[i]
		}
	}
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if previous == "--"+flag.Name && !flag.IsBool() {
			return allowedValues(flag.Value)
		}
		if strings.HasPrefix(typed, "-") {
			words = append(words, "--"+flag.Name)
		}
	}
	for _, child := range command.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range command.Positional {
		words = append(words, allowedValues(argument)...)
	}
	return words
}

func allowedValues(v *kong.Value) []string {
	return slices.DeleteFunc(v.EnumSlice(), func(value string) bool { return value == "" })
}
