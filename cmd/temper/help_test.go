package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandShowsAnExampleOfItself(t *testing.T) {
	var check func(command *cobra.Command)
	check = func(command *cobra.Command) {
		var help strings.Builder
		command.SetOut(&help)
		if err := command.Help(); err != nil {
			t.Fatal(err)
		}
		_, examples, _ := strings.Cut(help.String(), "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		if !strings.Contains(examples, command.CommandPath()+" ") {
			t.Errorf("the help of %s has no example of it", command.CommandPath())
		}
		for _, sub := range command.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}
