package temper

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// The test plays a rewriter that gets one constant wrong.
func TestUnprovedCopyIsLeftAlone(t *testing.T) {
	const source = `#include <stdio.h>
		__attribute__((noipa)) int wronged(void) { return 0x5eed1234; }
		int main(void) { return printf("%x\n", wronged()) < 0; }`
	dir := t.TempDir()
	program, output := filepath.Join(dir, "program"), filepath.Join(dir, "output")
	testenv.WriteProgram(t, program+".c", []byte(source))
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "-fcf-protection=none", program+".c", "-o", program)
	in, err := openInput(t.Context(), program, Selection{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Image.Close()

	var copied []string
	rewrite := func(functions []*lift.Function) ([]byte, error) {
		made, err := in.layOut(t.Context(), functions, &profile.Profile{}, &Options{NoInline: true})
		if err != nil {
			return nil, err
		}
		copied = nil
		for _, f := range functions {
			copied = append(copied, in.Name(f))
		}
		if slices.Contains(copied, "wronged") {
			made.File[bytes.LastIndex(made.File, []byte("\xb8\x34\x12\xed\x5e"))+1]++
		}
		return made.File, nil
	}
	file, err := in.rewriteProved(t.Context(), in.chosen, rewrite, nil)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteProgram(t, output, file)
	if got, want := testenv.Output(t, output), testenv.Output(t, program); got != want {
		t.Errorf("the output prints %q, want %q", got, want)
	}
	summary := in.describeRewrite(output, len(copied), len(file))
	if len(copied) != len(in.chosen)-1 || summary.Skipped[notProved] != 1 {
		t.Errorf("of %d functions, %v are copied and %v skipped", len(in.chosen), copied, summary.Skipped)
	}
	if len(summary.Warnings) != 1 || !strings.Contains(summary.Warnings[0], "could not prove the copy of wronged,") {
		t.Errorf("the warnings are %q", summary.Warnings)
	}

	// A fault that lies in no function cannot be got round.
	_, err = in.rewriteProved(t.Context(), in.chosen, func(functions []*lift.Function) ([]byte, error) {
		file, err := rewrite(functions)
		return bytes.Replace(file, []byte("%x\n"), []byte("%d\n"), 1), err
	}, nil)
	if err == nil || !strings.Contains(err.Error(), "failed verification") {
		t.Errorf("with changed data: got %v", err)
	}
}
