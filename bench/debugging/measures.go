package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/testkit/debuggers"
	"github.com/temper-opt/temper/internal/testkit/dwarfcheck"
)

// A build is a program that has been trained and optimized.
type build struct {
	config
	stage            stage
	original, output dwarfcheck.Files
}

// A measure prints its result, and fails if the output falls short of the original.
type measure func(context.Context, build) error

func measures() map[string]measure {
	return map[string]measure{"check": checkDWARF, "verify": verifyDWARF, "stops": compareStops, "time": timeOptimizers}
}

func optimize(ctx context.Context, c config, s stage) (build, error) {
	b := build{config: c, stage: s}
	b.original.Program, b.output.Program = filepath.Join(c.dir, s.name), filepath.Join(c.out, s.name)
	counts, err := b.trainTemper(ctx, b.original.Program)
	if err != nil {
		return b, err
	}
	command := []string{c.temper, "optimize", b.original.Program, "-o", b.output.Program, "--profile", counts}
	if s.isSplit {
		b.original.Debug, b.output.Debug = b.original.Program+".debug", b.output.Program+".debug"
		command = append(command, "--debug-file", b.original.Debug, "--debug-output", b.output.Debug)
	}
	_, err = harness.Execute(ctx, "", command...)
	return b, err
}

// trainTemper returns the path of the counts.
func (b build) trainTemper(ctx context.Context, input string) (string, error) {
	name := filepath.Base(input)
	counting, counts := filepath.Join(b.out, name+".counting"), b.stage.path(name+".counts")
	_, err := harness.Execute(ctx, "", b.temper, "instrument", input, "-o", counting, "--counts", counts)
	if err != nil {
		return "", err
	}
	return counts, b.stage.run(ctx, counting)
}

func checkDWARF(_ context.Context, b build) error {
	report, err := dwarfcheck.Check(b.original, b.output)
	if err != nil {
		return err
	}
	fmt.Printf("## %s: the checker\n%s\n", b.stage.name, report)
	if !report.Agrees() {
		return errors.New("the checker finds differences")
	}
	return nil
}

type debuggerCommand struct {
	name  string
	drive func(path string) debuggers.Debugger
}

func debuggerCommands() map[string]debuggerCommand {
	return map[string]debuggerCommand{
		"gdb":  {"gdb", debuggers.GDB},
		"lldb": {"lldb-22", debuggers.LLDB},
		"dlv":  {"dlv", debuggers.Delve},
	}
}

func compareStops(ctx context.Context, b build) error {
	var failures []error
	for _, name := range b.stage.debuggers {
		if slices.Contains(b.debuggers, name) {
			failures = append(failures, compareStopsUnder(ctx, b, debuggerCommands()[name]))
		}
	}
	return errors.Join(failures...)
}

func compareStopsUnder(ctx context.Context, b build, command debuggerCommand) error {
	path, err := exec.LookPath(command.name)
	if err != nil {
		return err
	}
	report, err := debuggers.Compare(ctx, debuggers.Trial{
		Debugger: command.drive(path),
		Original: b.original.Program, Output: b.output.Program,
		Stage:  func(version string) (debuggers.Launch, error) { return b.stage.show(ctx, version) },
		Places: b.places, Runs: b.runs, Seed: b.seed,
	})
	if err != nil {
		return err
	}
	fmt.Printf("## %s: %s\n%s\n", b.stage.name, command.name, report)
	if good := report.Agreeing + report.OtherMemory; good < b.places {
		return fmt.Errorf("%s finds the same frames and variables at %d of %d places", command.name, good, b.places)
	}
	return nil
}
