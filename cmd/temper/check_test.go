package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func advisedFor(verdict temper.Outlook, plan temper.Plan, pid int) *checked {
	return adviseOn(&temper.Findings{Verdict: verdict, Plan: &plan}, pid)
}

func TestAdvisedCommandGivesTheUsersTextBack(t *testing.T) {
	text := "it's \"$(echo x)\" `echo y` \\ ü!\n\tnext \x1b[2J \u009b \xff"
	plan := temper.Plan{Inputs: []string{"/a b/prog"}, Train: []string{text, "{}"}, Setup: temper.Setup{Warmup: "*"}}
	command := advisedFor(temper.GainLikely, plan, 0).Command
	if strings.ContainsAny(command, "\t\x1b\u009b") {
		t.Errorf("a terminal would obey %q", command)
	}
	got := testenv.Output(t, "sh", "-c", `temper() { printf '%s\0' "$@"; }; `+command)
	want := []string{"optimize", "/a b/prog", "-o", "prog.fast", "--warmup", "*", "--train", text, "--train", "{}", ""}
	if !slices.Equal(strings.Split(got, "\x00"), want) {
		t.Errorf("the shell makes %q of %q", got, command)
	}
}

func TestAdvisedCommands(t *testing.T) {
	system := []string{temper.System}
	const start = "temper optimize --system -o fast "
	for want, got := range map[string]*checked{
		start + "--prepare 'make -C src clean' --train 'make -j2 -C src all'": advisedFor(temper.GainLikely,
			temper.Plan{Inputs: system, Train: []string{"make -j2 -C src all"}}, 0),
		start + "--prepare ./reset --train make": advisedFor(temper.GainLikely,
			temper.Plan{Inputs: system, Train: []string{"make"}, Setup: temper.Setup{Prepare: "./reset"}}, 0),
		start + "--train 'make -B' --compare": advisedFor(temper.GainPossible,
			temper.Plan{Inputs: system, Train: []string{"make -B"}}, 0),
		start + "--serve ./server --train LOAD": advisedFor(temper.GainLikely,
			temper.Plan{Inputs: system, Setup: temper.Setup{Serve: "./server"}}, 7),
		"temper record -o process-7.data --pid 7 --duration 60s && " + start + "--profile process-7.data": advisedFor(
			temper.GainLikely, temper.Plan{Inputs: system}, 7),
	} {
		if got.Command != want {
			t.Errorf("got  %s\nwant %s", got.Command, want)
		}
	}
}

func TestOutputIsNamedAfterTheModuleAndNotItsPathInProc(t *testing.T) {
	found := &temper.Findings{
		Verdict: temper.GainLikely,
		Modules: []temper.HotModule{{Path: "/usr/bin/server", File: "/proc/7/exe"}},
		Plan:    &temper.Plan{Inputs: []string{"/proc/7/exe"}},
	}
	if got := adviseOn(found, 7).Command; !strings.Contains(got, "optimize /proc/7/exe -o server.fast --profile") {
		t.Errorf("got %s", got)
	}
}

func TestCheckShowsEachModuleAndEndsWithTheCommand(t *testing.T) {
	skipped := map[string]float64{"PLT": 0.01, "Go assembly": 0.1}
	got := checkedText(adviseOn(&temper.Findings{
		Verdict: temper.GainLikely, Reason: "it is so", CPUSeconds: 1, Samples: 9000, KernelShare: 0.1, JITShare: 0.04,
		Modules: []temper.HotModule{
			{Path: "/a", Share: 0.5, HotCodeBytes: 300_000, Skipped: skipped},
			{Path: "/b", Share: 0.3, HotCodeBytes: 20_000, ProcessedBy: "BOLT", LaidOut: true},
			{Path: "/c", Share: 0.06, HotCodeBytes: 640, Refusal: temper.Refusal{Refused: "is odd"}},
		},
		Plan: &temper.Plan{Inputs: []string{"/a"}, Train: []string{"{} x"}},
	}, 0))
	const want = `Sampled 1.00 s of CPU time, in 9,000 samples
   50.0%  /a
          hot code 300 kB; Temper takes it, but skips functions with 11% of its time (chiefly: Go assembly)
   30.0%  /b
          hot code 20 kB; BOLT has already optimized it; Temper takes it
    6.0%  /c
          hot code 640 B; Temper does not take it: it is odd
   10.0%  the kernel
    4.0%  code that a JIT wrote
A gain is likely: it is so.

temper optimize /a -o a.fast --train '{} x'`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}
