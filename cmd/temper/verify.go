package main

import (
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/app"
)

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify (PROG | DIR | IMAGE | --system) OUT",
		Short: "Check from the files alone that OUT does what its original does",
		Example: `  temper verify cc1 cc1.fast
  temper verify /usr/lib/llvm-22 fast-llvm`,
		Args: takesApplication("PROG", "OUT"),
		RunE: func(command *cobra.Command, args []string) error {
			args = withSystem(command, args)
			progress, done := showProgress()
			opts := temper.VerifyOptions{Progress: progress}
			checked, err := temper.VerifyWith(command.Context(), args[0], args[1], opts)
			done()
			return report(command, checked, err, func(v *temper.Verification) string {
				return args[1] + " is a correct rewrite of " + app.ShownName(args[0]) + checkedLines(v)
			})
		},
	}
	addSystemFlag(command, "check the files in OUT against the installed ones")
	return command
}

func checkedLines(v *temper.Verification) string {
	newCode := count(v.Instructions) + " instructions, with " + count(v.Dispatches) + " jumps through private tables"
	oldCode := count(v.Patches) + " entries patched, " + count(v.Reaimed) + " calls and jumps re-aimed"
	if v.Pointers > 0 {
		oldCode += ", " + count(v.Pointers) + " pointers re-aimed"
	}
	calls := count(v.Inlined) + " inlined, " + count(v.Promoted) + " promoted"
	var modules []string
	for _, m := range v.Modules {
		name := m.Path
		if m.Platform != "" {
			name += " for " + m.Platform
		}
		modules = append(modules, printable(name))
	}
	return listLines("modules", modules) + line("new code", newCode) + line("calls", calls) + line("old code", oldCode)
}
