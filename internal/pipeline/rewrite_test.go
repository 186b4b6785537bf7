package pipeline

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// newTarget builds a C program in a folder of its own, and chooses all its functions.
func newTarget(t *testing.T, source string) *Target {
	program := filepath.Join(t.TempDir(), "program")
	testenv.WriteProgram(t, program+".c", []byte(source))
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "-fcf-protection=none", program+".c", "-o", program)
	module, err := Open(t.Context(), parallel.NewBudget(1), program, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(module.Close)
	target, err := Choose(module, Selection{})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func copiedNames(target *Target, out *rewrite.Output) (names []string) {
	for _, c := range out.Copies {
		names = append(names, target.Name(c.Graph.Function))
	}
	return names
}

func wantSameBehaviour(t *testing.T, target *Target, file []byte) {
	t.Helper()
	output := filepath.Join(t.TempDir(), "output")
	testenv.WriteProgram(t, output, file)
	if got, want := testenv.Output(t, output), testenv.Output(t, target.Path); got != want {
		t.Errorf("the output prints %q, want %q", got, want)
	}
}

const constantSource = `#include <stdio.h>
	__attribute__((noipa)) int constant(void) { return 0x5eed1234; }
	__attribute__((noipa)) int unused(void) { return puts("never"); }
	int main(void) { return printf("%x\n", constant()) < 0; }`

func TestTrainingAndRewritingStandAlone(t *testing.T) {
	target := newTarget(t, constantSource)
	training, err := Train(t.Context(), target, TrainOptions{Commands: []string{"{}"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	rewritten, err := Rewrite(t.Context(), target, training.Counts.Parts[0].Profile, RewriteOptions{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	copied := copiedNames(target, rewritten.Output)
	if !slices.Contains(copied, "constant") || slices.Contains(copied, "unused") {
		t.Errorf("%v are copied", copied)
	}
	wantSameBehaviour(t, target, rewritten.File)
	if files, _ := filepath.Glob(filepath.Dir(target.Path) + "/*"); len(files) != 2 {
		t.Errorf("the folder of the program and its source now has %v", files)
	}
}

// faultyBuilder plays a rewriter that changes the last place where a file has some bytes.
func faultyBuilder(t *testing.T, target *Target, victim string, right []byte) builder {
	return func(functions []*lift.Function) (*rewrite.Output, error) {
		opts := rewrite.Options{NoInline: true}
		out, err := rewrite.Optimized(t.Context(), target.GraphCache, functions, &profile.Profile{}, opts)
		if err == nil && slices.Contains(copiedNames(target, out), victim) {
			out.File[bytes.LastIndex(out.File, right)+1]++
		}
		return out, err
	}
}

func TestUnprovedCopyIsLeftAlone(t *testing.T) {
	target := newTarget(t, constantSource)
	build := faultyBuilder(t, target, "constant", []byte("\xb8\x34\x12\xed\x5e"))
	rewritten, err := buildVerified(t.Context(), target.Module, target.Chosen, build, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantSameBehaviour(t, target, rewritten.File)
	totals := totalsOf(target.Module, rewritten.File, len(rewritten.Copies), rewritten.Unproved)
	if totals.Copied != len(target.Chosen)-1 || totals.Skipped[notProved] != 1 {
		t.Errorf("of %d functions, %d are copied and %v skipped", len(target.Chosen), totals.Copied, totals.Skipped)
	}
	warnings := rewritten.Unproved.Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0].Text, "could not prove the copy of constant,") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestFaultInNoFunctionFailsVerification(t *testing.T) {
	target := newTarget(t, constantSource)
	build := faultyBuilder(t, target, "main", []byte("%x\n"))
	_, err := buildVerified(t.Context(), target.Module, target.Chosen, build, nil)
	failed, ok := errors.AsType[*VerificationError](err)
	if !ok || failed.Program != target.Path || !strings.Contains(err.Error(), "a fault in Temper") {
		t.Errorf("with changed data: got %v", err)
	}
}
