package verify_test

import (
	"debug/elf"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

// perf looks symbols up by file offset, and gives one to a zeroed variable too.
func TestNoVariableLendsItsNameToACopy(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	p := newPair(t, false, "testdata/large_bss.cc")
	hot, overlapping := p.after.Section(origin.HotSection), 0
	for _, s := range p.after.Symbols {
		if !s.Defined() || p.after.Sections[s.Section].InFile() {
			continue
		}
		home := &p.after.Sections[s.Section]
		if offset := home.Off + s.Value - home.Addr; offset < hot.Off+hot.Size && offset+s.Size > hot.Off {
			overlapping++
			if s.Type() == elf.STT_OBJECT {
				t.Errorf("the variable %s has the offsets of a copy", s.Name)
			}
		}
	}
	if overlapping == 0 {
		t.Error("the sample has no variable at those offsets")
	}
}
