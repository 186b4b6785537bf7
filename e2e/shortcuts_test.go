package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// disassembleCopy returns objdump's listing of a function's hot copy.
func disassembleCopy(t *testing.T, path, function string) string {
	t.Helper()
	return testenv.Output(t, testenv.Need(t, "objdump"), "--section=.temper.hot", "--disassemble="+function, path)
}

func rewrittenAndRun(t *testing.T, p *program, flags ...string) string {
	t.Helper()
	path := filepath.Join(p.rewrite(t, mode{kind: fromProfile}, flags...), executableName)
	checkSameBehaviour(t, "rewritten", observe(t, nil, path, unseenArgument), p.unseen)
	return path
}

func TestShortcuts(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/shortcuts.c", "gcc -O2 pie bfd"))
	output := rewrittenAndRun(t, p, "--no-inline", "--no-promote") // each function is looked at in its own copy

	t.Run("imports skip the PLT, and can still be interposed", func(t *testing.T) {
		for function, want := range map[string]string{"parse": "call   *", "length_of": "jmp    *"} {
			listing := disassembleCopy(t, output, function)
			if !strings.Contains(listing, want) || strings.Contains(listing, "@plt") {
				t.Errorf("%s does not go straight through the slot:\n%s", function, listing)
			}
		}
		library := filepath.Join(t.TempDir(), "interposer.so")
		testenv.Output(t, testenv.Need(t, "gcc"), "-shared", "-fPIC", partPath("interposer.c"), "-o", library)
		got := observe(t, []string{"LD_PRELOAD=" + library}, output)
		if got.status != 0 || !strings.Contains(got.stdout, `parse("41") = 8`) {
			t.Errorf("the preloaded function is not called: %s", got)
		}
	})
	t.Run("a short tail is repeated", func(t *testing.T) {
		listing := disassembleCopy(t, output, "classify")
		if strings.Count(listing, "\tret") != 2 || strings.Contains(listing, "\tjmp") {
			t.Errorf("the arms do not each end in a return:\n%s", listing)
		}
	})
	t.Run("a brief function keeps its entry", func(t *testing.T) {
		for function, keeps := range map[string]bool{"twice": true, "main": false} {
			_, s := p.lookUp(t, function)
			before := openImage(t, p.executable()).bytesAt(t, s.Value, patchSize)
			after := openImage(t, output).bytesAt(t, s.Value, patchSize)
			if bytes.Equal(before, after) != keeps {
				t.Errorf("%s began % x and now begins % x", function, before, after)
			}
		}
	})
}

func TestFlagsKeepCalls(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/shortcuts.c", "gcc -O2 pie bfd"))
	factsWith := func(flags ...string) callFacts {
		return p.callFacts(t, filepath.Dir(rewrittenAndRun(t, p, flags...)))
	}
	clamp, classify, pointer := callFact{inlined, "clamp"}, callFact{inlined, "classify"}, callFact{promoted, "main"}
	factsWith().want(t, clamp, classify, pointer)
	for flag, c := range map[string]struct{ lost, kept callFact }{
		"--skip=clamp": {clamp, classify},
		"--no-inline":  {clamp, pointer},
		"--no-promote": {pointer, clamp},
	} {
		facts := factsWith(flag)
		facts.forbid(t, c.lost)
		facts.want(t, c.kept)
	}
}
