package main

import (
	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
)

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify PROG OUT",
		Short:   "Check from the two files alone that OUT does what PROG does",
		Example: "  temper verify cc1 cc1.fast",
		Args:    takes("PROG", "OUT"),
		RunE: func(command *cobra.Command, args []string) error {
			checked, err := temper.Verify(command.Context(), args[0], args[1])
			return report(command, checked, err, func(v *temper.Verification) string {
				return args[1] + " is a correct rewrite of " + args[0] + checkedLines(v)
			})
		},
	}
}

func checkedLines(v *temper.Verification) string {
	newCode := count(v.Instructions) + " instructions, with " + count(v.Dispatches) + " jumps through private tables"
	oldCode := count(v.Patches) + " entries patched, " + count(v.Reaimed) + " calls and jumps re-aimed"
	return line("new code", newCode) + line("old code", oldCode)
}
