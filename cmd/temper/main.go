// Temper makes a linked x86-64 or AArch64 Linux program faster by laying out its code from a profile.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper/internal/profile/load"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() { os.Exit(run()) }

func run() int {
	// The heap is mostly arrays without pointers, so collecting it often costs little and lowers the peak.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(33)
	}
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()

	command, err := cmp.Or(boltToolCommand(filepath.Base(os.Args[0])), rootCommand()).ExecuteContextC(ctx)
	_, failed := errors.AsType[failure](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "temper: interrupted")
		return exitFailed
	case failed:
		fmt.Fprintln(os.Stderr, "temper:", oneLine(err))
		return exitFailed
	}
	fmt.Fprintf(os.Stderr, "temper: %s; see '%s --help'\n", oneLine(err), command.CommandPath())
	return exitUsage
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "temper",
		Short: "Make a linked x86-64 or AArch64 Linux program faster by laying out its code from a profile",
		Example: `  temper optimize cc1 -o cc1.fast --train '{} -quiet -O2 input.i -o /dev/null'
  temper compare cc1 cc1.fast --run '{} -quiet -O2 other.i -o -'`,
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().Bool("json", false, "print the result as JSON")
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v for good
	root.AddCommand(
		optimizeCommand(), instrumentCommand(), recordCommand(), verifyCommand(), compareCommand(), addrCommand(),
		reportCommand(), profileCommand(), graphCommand(), boltCommand(),
		runCommand(), checkCommand(),
	)
	addCompletion(root)
	return root
}

// failure is an error of the work itself. Any other error is one of usage.
type failure struct{ error }

func oneLine(err error) string {
	lines := strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' || r == '\t' })
	return load.Redact(strings.Join(lines, " ")) // a mistyped flag or a training command may hold a URL
}

// takes checks that a command has the arguments that its usage line names.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != len(names) {
			wanted := strings.Join(names, " and ")
			return fmt.Errorf("%s takes %s, but got %d arguments", command.Name(), wanted, len(args))
		}
		return nil
	}
}

func require(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
}
