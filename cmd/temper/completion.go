package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/temper-opt/temper"
)

// addCompletion adds cobra's own commands now and not as it starts, so that they can be given examples.
func addCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  temper help profile convert"
		case "completion":
			describeCompletion(command)
		}
	}
	completeFlags(root)
}

func describeCompletion(command *cobra.Command) {
	examples := map[string]string{
		"bash": "  temper completion bash > ~/.local/share/bash-completion/completions/temper",
		"zsh":  `  temper completion zsh > "${fpath[1]}/_temper"`,
		"fish": "  temper completion fish > ~/.config/fish/completions/temper.fish",
	}
	command.Short, command.Long = "Print the script that completes commands, flags and values in a shell", ""
	command.Example = "  source <(temper completion bash)"
	command.RunE = func(*cobra.Command, []string) error {
		return errors.New("completion needs one of bash, zsh and fish")
	}
	for _, shell := range slices.Clone(command.Commands()) {
		shell.Short, shell.Long = "Print the completion script for "+shell.Name(), ""
		shell.Example = examples[shell.Name()]
		if shell.Example == "" {
			command.RemoveCommand(shell)
		}
	}
}

// completeFlags offers a flag's values where they are few, and no files where none is meant.
// All other flags and arguments complete as files, which is cobra's default.
func completeFlags(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if values, known := valuesOf(flag); known {
			directive := cobra.ShellCompDirectiveNoFileComp
			if flag.Name == "cost" {
				directive |= cobra.ShellCompDirectiveNoSpace // its number follows
			}
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(values, directive)))
		}
	})
	for _, sub := range command.Commands() {
		completeFlags(sub)
	}
}

func valuesOf(flag *pflag.Flag) (values []string, known bool) {
	if enum, ok := flag.Value.(interface{ choices() []string }); ok {
		return enum.choices(), true
	}
	switch flag.Name {
	case "to":
		return temper.ProfileFormats(), true
	case "cost":
		for _, name := range costNames() {
			values = append(values, name+"=")
		}
		return values, true
	case "only", "skip":
		return nil, true
	}
	// Paths and commands are strings, so any other type is a number of some kind.
	return nil, !slices.Contains([]string{"string", "stringArray", "bool"}, flag.Value.Type())
}
