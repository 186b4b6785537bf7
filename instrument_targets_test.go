package temper

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"testing"
)

func TestTargetsAddUpOverRunsAndSurviveAKill(t *testing.T) {
	c := newCountedFrom(t, "testdata/targets.c", "-fPIE", "-pie")
	c.run("return")
	c.run("kill")
	mixed := map[string]float64{"common": 48000, "rare": 16000}
	for caller, want := range map[string]map[string]float64{
		"by_register": mixed,
		"by_memory":   mixed,
		"by_stack":    mixed,
		"by_global":   {"rare": 64000},
		"by_tail":     {"common": 48000, "late": 16000},
		"by_import":   {},
	} {
		got := map[uint64]float64{}
		for _, target := range c.function(caller).Targets {
			got[target.Addr] = float64(target.Count)
		}
		if len(got) != len(want) {
			t.Errorf("%s has the targets %v, want %v", caller, got, want)
		}
		for callee, calls := range want {
			if counted := got[c.function(callee).Addr]; math.Abs(counted-calls) > calls/20 {
				t.Errorf("%s called %s %v times, want about %v", caller, callee, counted, calls)
			}
		}
	}
}

func TestCountsOfAnOlderCopyAreLeftAlone(t *testing.T) {
	skipIfShort(t)
	c := newCounted(t)
	c.run("return")
	older, err := os.ReadFile(c.file)
	if err != nil {
		t.Fatal(err)
	}
	older[8] = 2 // the version
	if err := os.WriteFile(c.file, older, 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(c.program, "return").CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("counting in "+c.file+".build-")) {
		t.Errorf("the copy gives %v, %s", err, out)
	}
	if now, err := os.ReadFile(c.file); err != nil || !bytes.Equal(now, older) {
		t.Errorf("the older file has changed (%v)", err)
	}
}
