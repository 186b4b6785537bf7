package verify_test

import (
	"encoding/binary"
	"errors"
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

func chainsPair(t *testing.T) *pair {
	t.Helper()
	program := filepath.Join(t.TempDir(), "chains")
	testenv.Output(t, testenv.Need(t, "gcc"), "testdata/chains.s", "-o", program)
	return rewrite(t, program, false, temper.Selection{})
}

// What the checker has shown of one dispatch or one link of a chain must not excuse a fault in another.
func TestNoChangeEscapesWhereProofsAreShared(t *testing.T) {
	t.Parallel()
	p := chainsPair(t)
	report, err := verify.Check(t.Context(), parallel.NewBudget(0), p.before, p.after)
	if err != nil || report.Dispatches < 4 {
		t.Fatalf("got %+v, %v; want all four dispatches proved", report, err)
	}
	p.flipEach(p.codeBytes(), func(uint64) uint64 { return 2 })
}

func TestCycleInLongChainOfJumpsIsCaught(t *testing.T) {
	t.Parallel()
	p := chainsPair(t)
	var chain []instruction
	for _, in := range p.instructions() {
		isInlined := p.origins.Spans[p.origins.Find(in.addr)].Context != origin.NoContext
		if !isInlined && in.kind == origin.Copied && in.Flow == isa.Jump && p.oldStart(in) >= p.symbol("link") {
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
