package amd64_test

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/amd64"
	"github.com/temper-opt/temper/internal/verify/machine"
)

const counterAddr, counterSlot = 0x1000, 0x104d

// counter returns the instructions of a counter at counterAddr.
func counter() [][]byte {
	return [][]byte{
		{0x48, 0x8d, 0x64, 0x24, 0x80},          // lea -128(%rsp), %rsp
		{0x56},                                  // push %rsi
		{0x48, 0x8b, 0x35, 0x40, 0, 0, 0},       // mov slot(%rip), %rsi
		{0x48, 0x8d, 0x76, 0x01},                // lea 1(%rsi), %rsi
		{0x48, 0x89, 0x35, 0x35, 0, 0, 0},       // mov %rsi, slot(%rip)
		{0x5e},                                  // pop %rsi
		{0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0}, // lea 128(%rsp), %rsp
	}
}

func depths(c machine.Counter) (all []uint8) {
	for _, step := range c.Steps[:c.Count] {
		all = append(all, step.Depth)
	}
	return all
}

func TestCounterSkipsTheRedZoneExceptInGo(t *testing.T) {
	rules := amd64.Rules()
	native, inGo := slices.Concat(counter()...), slices.Concat(counter()[1:6]...)
	got, ok := rules.ReadCounter(native, counterAddr, false)
	if !ok || got.Slot != counterSlot || !slices.Equal(depths(got), []uint8{0, 128, 136, 136, 136, 136, 128}) {
		t.Errorf("the native counter gives %+v, %v", got, ok)
	}
	got, ok = rules.ReadCounter(inGo, counterAddr+5, true)
	if !ok || got.Slot != counterSlot || !slices.Equal(depths(got), []uint8{0, 8, 8, 8, 8}) {
		t.Errorf("Go's counter gives %+v, %v", got, ok)
	}
	if _, ok := rules.ReadCounter(native, counterAddr, true); ok {
		t.Error("a counter may skip a red zone on a goroutine's stack")
	}
	if _, ok := rules.ReadCounter(inGo, counterAddr+5, false); ok {
		t.Error("a native counter may push into the red zone")
	}
}

func TestCounterEndsAtItsFirstWrongInstruction(t *testing.T) {
	for name, test := range map[string]struct {
		step int
		code []byte
	}{
		"half the red zone":       {0, []byte{0x48, 0x8d, 0x64, 0x24, 0xc0}},
		"the stack pointer saved": {1, []byte{0x54}},
		"a load through %rax":     {2, []byte{0x48, 0x8b, 0xb0, 0x40, 0, 0, 0}},
		"a sum that sets flags":   {3, []byte{0x48, 0x83, 0xc6, 0x01}},
		"a store to another word": {4, []byte{0x48, 0x89, 0x35, 0x3d, 0, 0, 0}},
		"another register popped": {5, []byte{0x5f}},
		"no last instruction":     {6, nil},
	} {
		steps := counter()
		steps[test.step] = test.code
		got, ok := amd64.Rules().ReadCounter(slices.Concat(steps...), counterAddr, false)
		if ok || got.Count != test.step {
			t.Errorf("with %s: %v after %d instructions, want a failure after %d", name, ok, got.Count, test.step)
		}
	}
}

func TestOnlyTheDistanceMayDiffer(t *testing.T) {
	store := []byte{0xc6, 0x05, 1, 2, 3, 4, 9} // movb $9, distance(%rip)
	ref := isa.Ref{Kind: isa.Rel32, At: 2}
	for at := range store {
		changed := slices.Clone(store)
		changed[at]++
		inDistance := at >= 2 && at < 6
		if got := amd64.Rules().SameButForDistance(ref, store, changed); got != inDistance {
			t.Errorf("a change of byte %d gives %v", at, got)
		}
	}
	if amd64.Rules().SameButForDistance(ref, store, store[:3]) {
		t.Error("a shorter instruction is the same")
	}
}
