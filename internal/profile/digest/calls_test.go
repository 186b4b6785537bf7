package digest

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
)

func TestIndirectCallsAreListedByCountWithTheirShareOfTheSite(t *testing.T) {
	counted := &profile.Profile{Program: profile.Program{Name: "p"}, Functions: []profile.Function{
		{
			Addr: 0x10, Name: "caller",
			Blocks:  []profile.Block{{Addr: 0x10, Size: 8, Instrs: 2, Count: cfg.Known(100)}},
			Targets: []profile.Target{{Site: 0x14, Addr: 0x20, Count: 25}, {Site: 0x14, Addr: 0x30, Count: 50}},
		},
		{Addr: 0x20, Name: "callee"},
	}}
	got := Of(&profile.File{Parts: []profile.Part{{Weight: 1, Profile: counted}}}).IndirectCalls
	want := []IndirectCall{
		{Module: "p", Caller: "caller", Addr: 0x14, Callee: "func_30", Count: 50, Share: 0.5},
		{Module: "p", Caller: "caller", Addr: 0x14, Callee: "callee", Count: 25, Share: 0.25},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
