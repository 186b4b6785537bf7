package verify_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

func waysPair(t *testing.T) *pair {
	t.Helper()
	program := filepath.Join(t.TempDir(), "ways")
	testenv.Output(t, testenv.Need(t, "gcc"), "testdata/ways.s", "-o", program)
	return rewrite(t, program, false, temper.Selection{})
}

// What the checker has shown of one dispatch or one link of a chain must not excuse a fault in another.
func TestNoChangeEscapesWhereProofsAreShared(t *testing.T) {
	t.Parallel()
	p := waysPair(t)
	if report, err := verify.Check(t.Context(), parallel.NewBudget(0), p.before, p.after); err != nil || report.Dispatches < 4 {
		t.Fatalf("got %+v, %v; want all four dispatches proved", report, err)
	}
	for _, in := range p.instructions() {
		for addr := in.addr; addr <= in.last(); addr++ {
			file, err := p.check(p.at(addr, func(b []byte) { b[0] ^= 4 }))
			if err == nil {
				p.mustRunAsBefore(file, fmt.Sprintf("a change at %#x", addr))
			}
		}
	}
}

func TestRingInLongChainOfJumpsIsCaught(t *testing.T) {
	t.Parallel()
	p := waysPair(t)
	var chain []instruction
	for _, in := range p.instructions() {
		if in.kind == origin.Copied && in.Flow == isa.Jump && p.oldStart(in) >= p.symbol("link") {
			chain = append(chain, in)
		}
	}
	if len(chain) != 40 {
		t.Fatalf("the copy has %d links", len(chain))
	}
	last := chain[len(chain)-1]
	_, err := p.check(p.at(last.addr+1, func(b []byte) {
		binary.LittleEndian.PutUint32(b, uint32(chain[0].addr-last.last()-1))
	}))
	if v := (*verify.Violation)(nil); !errors.As(err, &v) || !strings.Contains(v.Detail, "endless loop") {
		t.Errorf("got %v", err)
	}
}
