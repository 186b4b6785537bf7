package locate

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

const calls = `
function caller
	push %rbx
direct:
	call callee
indirect:
	call *%rbx
done:
	pop %rbx
tail:
	jmp *%rax
end caller
function callee
	endbr64
first:
	test %edi, %edi
early:
	je shallow
	push %rbp
late:
	js deep
	pop %rbp
return:
	ret
shallow:
	inc %eax
shallowReturn:
	ret
deep:
	pop %rbp
deepReturn:
	ret
end callee
function empty
	ret
end empty
`

// framed has callee inlined with both ways out, empty inlined after a test, and a promoted call and tail call.
const framed = `
newCaller:
	push %rbx
opens:
	push $closed
newFirst:
	test %edi, %edi
newEarly:
	je leaves
	push %rbp
newLate:
	js callsThunk
	pop %rbp
closes:
	lea 8(%rsp), %rsp
closed:
	cmp $empty, %rbx
notEmpty:
	jne testsCallee
opensEmpty:
	push $newDone
closesEmpty:
	lea 8(%rsp), %rsp
newDone:
	pop %rbx
testsTail:
	cmp $empty, %rax
tailBranch:
	je empty
newTail:
	jmp *%rax
testsCallee:
	cmp $callee, %rbx
	jne newIndirect
promoted:
	call callee
afterPromoted:
	jmp newDone
newIndirect:
	call *%rbx
afterIndirect:
	jmp newDone
leaves:
	lea 8(%rsp), %rsp
callsRest:
	call shallow
afterRest:
	jmp closed
callsThunk:
	call thunk
afterThunk:
	jmp closed
thunk:
	pop 8(%rsp)
thunkJump:
	jmp deep
newEnd:
	ud2
`

// A labelledSpan names the addresses of a span.
type labelledSpan struct {
	new, old string
	kind     origin.Kind
	context  origin.ContextID
}

// mapperOf returns a mapper for a sample whose new code follows its functions.
func mapperOf(p *sample.Program, spans []labelledSpan) backMapper {
	origins := &origin.Map{}
	for _, s := range spans {
		span := origin.Span{New: uint32(p.Addr(s.new)), Old: uint32(p.Addr(s.old)), Kind: s.kind, Context: s.context}
		origins.Spans = append(origins.Spans, span)
	}
	origins.Spans = append(origins.Spans, origin.Span{New: uint32(p.Addr("newEnd"))})
	return newBackMapper(p.Program, &variant{Image: p.Image, origins: origins})
}

func framedMapper(t *testing.T) (*sample.Program, backMapper) {
	t.Helper()
	p := assemble(t, calls+framed, ownID)
	return p, mapperOf(p, []labelledSpan{
		{"newCaller", "caller", origin.Copied, 0},
		{"opens", "direct", origin.OpensFrame, 0},
		{"newFirst", "first", origin.Copied, 1},
		{"closes", "direct", origin.ClosesFrame, 0},
		{"closed", "indirect", origin.TestsTarget, 0},
		{"opensEmpty", "indirect", origin.OpensFrame, 0},
		{"closesEmpty", "indirect", origin.ClosesFrame, 0},
		{"newDone", "done", origin.Copied, 0},
		{"testsTail", "tail", origin.TestsTarget, 0},
		{"newTail", "tail", origin.Copied, 0},
		{"testsCallee", "indirect", origin.TestsTarget, 0},
		{"promoted", "indirect", origin.Promoted, 0},
		{"afterPromoted", "done", origin.Inserted, 0},
		{"newIndirect", "indirect", origin.Copied, 0},
		{"afterIndirect", "done", origin.Inserted, 0},
		{"leaves", "direct", origin.ClosesFrame, 0},
		{"callsRest", "direct", origin.CallsRest, 0},
		{"afterRest", "indirect", origin.Inserted, 0},
		{"callsThunk", "direct", origin.CallsThunk, 0},
		{"afterThunk", "indirect", origin.Inserted, 0},
		{"thunk", "deep", origin.Inserted, 1},
		{"thunkJump", "deep", origin.Inserted, 1},
	})
}

// A path has labels at which a straight run starts and ends in turn, with a branch between each two runs.
type path []string

func (labels path) observed(p *sample.Program) *Observations {
	o := NewObservations()
	for i := 1; i < len(labels); i++ {
		pair := Pair{p.Addr(labels[i-1]), p.Addr(labels[i])}
		if i%2 == 1 {
			o.Runs[pair]++
		} else {
			o.Branches[pair]++
		}
	}
	return o
}

// passed returns how often runs went on from each address to the next, which does not depend on where they are cut.
func passed(runs map[Pair]uint64) map[uint64]uint64 {
	counts := map[uint64]uint64{}
	for run, n := range runs {
		for addr := run.From; addr < run.To; addr++ {
			counts[addr] += n
		}
	}
	return counts
}

func wantPath(t *testing.T, p *sample.Program, m backMapper, inCopy, inOriginal path) {
	t.Helper()
	got, want := m.mapBack(inCopy.observed(p)), inOriginal.observed(p)
	wantCounts(t, "branches", got.Branches, want.Branches)
	wantCounts(t, "bytes that were passed", passed(got.Runs), passed(want.Runs))
}

func TestBranchRecordsRegainTheCallsAndReturnsOfFrames(t *testing.T) {
	p, m := framedMapper(t)
	called := path{"caller", "direct", "callee"}
	for name, test := range map[string]struct{ inCopy, inOriginal path }{
		"inlined": {
			path{"newCaller", "notEmpty"},
			slices.Concat(called, path{"return", "indirect", "indirect"}),
		},
		"out by a call": {
			path{
				"newCaller", "newEarly", "leaves", "callsRest", "shallow", "shallowReturn",
				"afterRest", "afterRest", "closed",
			},
			slices.Concat(called, path{"early", "shallow", "shallowReturn", "indirect"}),
		},
		"out by a thunk": {
			path{
				"newCaller", "newLate", "callsThunk", "callsThunk", "thunk", "thunkJump",
				"deep", "deepReturn", "afterThunk",
			},
			slices.Concat(called, path{"late", "deep", "deepReturn", "indirect"}),
		},
		"promoted and inlined": {
			path{"closed", "newTail"},
			path{"indirect", "indirect", "empty", "empty", "done", "tail"},
		},
		"promoted": {
			path{
				"closed", "notEmpty", "testsCallee", "promoted", "callee", "return",
				"afterPromoted", "afterPromoted", "newDone",
			},
			path{"indirect", "indirect", "callee", "return", "done"},
		},
		"a promoted tail call": {
			path{"newDone", "tailBranch", "empty"},
			path{"done", "tail", "empty"},
		},
	} {
		t.Run(name, func(t *testing.T) { wantPath(t, p, m, test.inCopy, test.inOriginal) })
	}
}

func TestSamplesAndCallChainsOfFramesAreMappedBack(t *testing.T) {
	p, m := framedMapper(t)
	observed := NewObservations()
	observed.Samples = map[uint64]uint64{p.Addr("opens"): 1, p.Addr("newLate"): 2, p.Addr("callsThunk"): 3}
	for _, returnAddress := range []string{"closed", "afterRest", "afterThunk"} {
		observed.Callers[p.Addr(returnAddress)-1] = 1
		observed.Links[Pair{p.Addr(returnAddress) - 1, p.Addr("newLate")}] = 1
	}
	got := m.mapBack(observed)
	wantCounts(t, "samples", got.Samples, map[uint64]uint64{p.Addr("direct"): 1, p.Addr("late"): 2, p.Addr("deep"): 3})
	wantCounts(t, "callers", got.Callers, map[uint64]uint64{p.Addr("direct"): 3})
	wantCounts(t, "links", got.Links, map[Pair]uint64{{p.Addr("direct"), p.Addr("late")}: 3})
}

func TestCallsThatWereInlinedWithoutAFrameAreMappedBack(t *testing.T) {
	p := assemble(t, `
function caller
	push %rbx
site:
	call leaf
after:
	ret
end caller
function leaf
	endbr64
body:
	inc %eax
return:
	ret
end leaf
newCaller:
	push %rbx
newBody:
	inc %eax
newAfter:
	ret
newEnd:
	ud2`, ownID)
	m := mapperOf(p, []labelledSpan{
		{"newCaller", "caller", origin.Copied, 0},
		{"newBody", "site", origin.Inlined, 0},
		{"newAfter", "after", origin.Copied, 0},
	})
	m.InlinedInsts = []origin.InlinedInst{{New: uint32(p.Addr("newBody")), Old: uint32(p.Addr("body"))}}
	wantPath(t, p, m, path{"newCaller", "newAfter"}, path{"caller", "site", "leaf", "return", "after", "after"})
	if got := m.sampledAddress(p.Addr("newBody")); got != p.Addr("body") {
		t.Errorf("a sample is at %#x, want %#x", got, p.Addr("body"))
	}
}
