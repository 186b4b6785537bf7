package gotables

import (
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
)

func TestCodeEndsBeforeItsPool(t *testing.T) {
	t.Parallel()
	const (
		ret, oldTrap arm64.Word = 0xd65f03c0, 0xbea71700
		farJump                 = arm64.Jump | 0x100000
		size                    = 10
	)
	back := arm64.Jump.Aimed(isa.Branch26, 32, 0)
	for name, test := range map[string]struct {
		last []arm64.Word // the function's last line starts at its ninth instruction
		want uint64
	}{
		"no pool":                        {[]arm64.Word{ret}, size},
		"only padding":                   {[]arm64.Word{ret, 0}, size},
		"a pool after a return":          {[]arm64.Word{ret, 0x10198}, size - 1},
		"a pool after a jump":            {[]arm64.Word{back, 0x2b0}, size - 1},
		"a trap after a NOP":             {[]arm64.Word{arm64.Nop, oldTrap}, size - 1},
		"a constant that is like a jump": {[]arm64.Word{ret, farJump}, size - 1},
		"code of another line":           {[]arm64.Word{ret, 0x10198, 0x10198}, size},
	} {
		m := onAArch64()
		m.Code = Range{0x1000, 0x3000}
		f := &m.Funcs[0]
		code := arm64.Append(arm64.Append(nil, work(size-len(test.last))...), test.last...)
		if got := (m.endBeforePool(f, code) - f.Entry) / arm64.Len; got != test.want {
			t.Errorf("%s: the code has %d instructions, want %d", name, got, test.want)
		}
	}
}
