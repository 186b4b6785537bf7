package verify_test

import (
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

func TestCorruptionOfInlinedGoCodeIsNamed(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	program := filepath.Join(t.TempDir(), "sample")
	testenv.Output(t, testenv.Need(t, "go"), "build", "-o", program, "./testdata/goinlined")
	rewritten := rewrite(t, program, false, temper.Selection{Only: []string{"main.host", "main.leaf"}})
	p := goPair{rewritten, must(gotables.Read(rewritten.before)), must(gotables.Read(rewritten.after))}

	closing, closingRecord := p.newFunction("the end of an inlined call", func(f *gotables.Func) bool {
		first, _ := p.origins.Lookup(f.Entry)
		return first.Kind == origin.ClosesFrame && f.Resume() >= f.End
	})
	inlined, _ := p.newFunction("inlined code with a tree", func(f *gotables.Func) bool {
		first, _ := p.origins.Lookup(f.Entry)
		_, hasTree := p.now.InlinedCall(f, 0)
		return first.Context != origin.NoContext && hasTree
	})
	treeOffset := binary.LittleEndian.Uint32(inlined.FuncData()[4*gotables.InlineTree:])
	tree := p.now.Pointer(p.now.FuncData) + uint64(treeOffset)
	const resume, frameSize, line, pcData = 12, 16, 24, 44
	absent := func(b []byte) { clear(b[:4]) }
	for what, c := range map[string]corruption{
		"the frame size of the pop":  p.add(p.table(closing, frameSize), 16),
		"the line of the first byte": p.add(p.table(closing, line), 2),
		"the unsafe point":           p.at(closingRecord+pcData, absent),
		"the stack maps":             p.at(closingRecord+pcData+4, absent),
		"the place of recovery":      p.add(closingRecord+resume, 1),
		"an inlined name":            p.add(tree+4, 1),
		"an inline mark":             p.add(tree+8, 100),
	} {
		p.wantViolation(what, c, verify.BadGoTable)
	}
}
