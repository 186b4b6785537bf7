package backtrace

import (
	"testing"

	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

func TestOriginsOfInlinedAndPromotedCalls(t *testing.T) {
	const call, callee, rest, indirect = 0x10, 0x40, 0x48, 0x15
	framed := &origin.Map{Contexts: []origin.Context{{Call: call}}, Spans: []origin.Span{
		{New: 0x100, Old: call, Kind: origin.OpensFrame},
		{New: 0x105, Old: callee, Kind: origin.Copied, Context: 1},
		{New: 0x110, Old: call, Kind: origin.ClosesFrame, Depth: 8},
		{New: 0x115, Old: indirect, Kind: origin.Promoted},
		{New: 0x11a, Old: call, Kind: origin.CallsThunk},
		{New: 0x11f, Old: indirect, Kind: origin.Inserted},
		{New: 0x121, Old: rest, Kind: origin.Inserted, Context: 1, Depth: 8},
		{New: 0x125},
	}}
	frameless := &origin.Map{
		Spans:        []origin.Span{{New: 0x100, Old: call, Kind: origin.Inlined}, {New: 0x110}},
		InlinedInsts: []origin.InlinedInst{{New: 0x100, Old: callee}},
	}
	for name, test := range map[string]struct {
		origins         *origin.Map
		addr            uint64
		isReturn        bool
		want, inlinedAt uint64
	}{
		"inlined code":                  {framed, 0x107, false, callee + 2, 0},
		"the return address of a frame": {framed, 0x115, true, call + 1, 0},
		"that of a promoted call":       {framed, 0x11a, true, indirect + 1, 0},
		"the call of a thunk":           {framed, 0x11a, false, rest, 0},
		"its return address":            {framed, 0x11f, true, call + 1, 0},
		"code inlined without a frame":  {frameless, 0x100, false, callee, call + 1},
	} {
		p := &Program{origins: test.origins, golang: func() (*gotables.Module, error) { return nil, nil }}
		want := Origin{Addr: test.want, InCopy: true, InlinedAt: test.inlinedAt}
		if got, err := p.Origin(test.addr, test.isReturn); err != nil || got != want {
			t.Errorf("%s: got %+v and the error %v, want %+v", name, got, err, want)
		}
	}
}
