package grade

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// code is the new code of an optimized program. The zero value stands for the original, which has none.
type code struct {
	instrs    []instr // by address
	instances []*instance
}

// An instance is a function's own copy, or what one inlined call has of it.
type instance struct {
	*function
	// call is the old address of the inlined call, and caller the instance that makes it. That is nil for an own copy.
	call   uint64
	caller *instance
	// places has the instructions at which the copies of each block start. The one that jumps lead to is first.
	places map[int32][]int
	// share is how much of the function's counts falls to the instance.
	share float64
}

// instr is an instruction of the new code.
type instr struct {
	addr, old uint64
	len       uint8
	flow      isa.Flow
	kind      origin.Kind
	// instance is nil, and block is lift.Outside, if the instruction stands for nothing that ran.
	instance *instance
	block    int32
	// target is the index of the instruction that a direct branch leads to, or -1.
	target int
	// takenShare is how often a conditional branch is taken. For the test of a promoted call, see test.
	takenShare float64
	test       *locate.TargetTest
	// count is how often it runs.
	count float64
}

// codeReader keeps what it takes to read the code of one output.
type codeReader struct {
	code
	*Truth
	img     *elfimage.Image
	origins *origin.Map
	tests   map[int]locate.TargetTest
	byKey   map[instanceKey]*instance
}

type instanceKey struct {
	function *function
	call     uint64
	caller   *instance
}

func (truth *Truth) readCode(img *elfimage.Image, origins *origin.Map) *code {
	r := &codeReader{
		Truth:   truth,
		img:     img,
		origins: origins,
		tests:   locate.TargetTests(truth.program, img, origins),
		byKey:   map[instanceKey]*instance{},
	}
	targets := map[int]uint64{}
	for i, span := range origins.Spans {
		if span.Kind != origin.Gap {
			r.addSpan(i, targets)
		}
	}
	for i, addr := range targets {
		r.instrs[i].target = r.indexOf(addr)
	}
	r.findPlaces()
	return &r.code
}

// addSpan adds the instructions of a span, and notes the targets of its direct branches.
func (r *codeReader) addSpan(index int, targets map[int]uint64) {
	span := r.origins.Extent(index)
	var in decode.Inst
	for addr := uint64(span.New); addr < uint64(span.End) && in.Decode(r.img.Arch, r.img.From(addr)); {
		next := instr{addr: addr, old: span.OldAt(addr), len: in.Len, flow: in.Flow, kind: span.Kind, target: -1}
		next.instance, next.block = r.blockAt(next.old, span.Context)
		wasDirect := next.instance == nil || next.instance.Blocks[next.block].Ending != lift.Leaves
		if in.Flow == isa.IndirectJump && wasDirect {
			next.flow = isa.Jump // it skips a PLT entry, and counts as the jump to that entry did
		}
		if in.Flow.IsDirectBranch() {
			targets[len(r.instrs)] = in.Target(addr)
		}
		if test, isTest := r.tests[index]; isTest && in.Flow.IsConditional() {
			next.test = &test
		} else if in.Flow.IsConditional() && span.Kind.IsWork() && next.instance != nil {
			next.takenShare = next.instance.takenShare(next.block, next.old, in.Cond)
		}
		r.instrs = append(r.instrs, next)
		addr += uint64(in.Len)
	}
}

// blockAt returns the instance and the block that hold an old address in some context.
func (r *codeReader) blockAt(old uint64, context origin.ContextID) (*instance, int32) {
	key := instanceKey{function: r.byLifted[r.program.FunctionAt(old)]}
	if key.function == nil {
		return nil, lift.Outside
	}
	block, holds := key.function.BlockAtOrAfter(old)
	if !holds {
		return nil, lift.Outside
	}
	if context != origin.NoContext {
		inlined := r.origins.Context(context)
		key.call = uint64(inlined.Call)
		key.caller, _ = r.blockAt(key.call, inlined.Parent)
		if key.caller == nil {
			return nil, lift.Outside
		}
	}
	if r.byKey[key] == nil {
		r.byKey[key] = &instance{function: key.function, call: key.call, caller: key.caller, places: map[int32][]int{}}
		r.instances = append(r.instances, r.byKey[key])
	}
	return r.byKey[key], block
}

// takenShare returns how often a new branch on some condition is taken, if it stands for the one that ends a block.
func (f *function) takenShare(block int32, old uint64, cond isa.Cond) float64 {
	b := &f.Blocks[block]
	fall, end := f.DirectOut(block)
	if end-fall != 2 || old != b.Addr+uint64(b.Body) {
		return 0
	}
	fallen, taken := float64(f.counts.Edges[fall].Value), float64(f.counts.Edges[fall+1].Value)
	if b.Ending == lift.Branches && cond != b.Cond {
		fallen, taken = taken, fallen
	}
	return taken / max(fallen+taken, 1)
}

// indexOf returns the index of the instruction at a new address, or -1.
func (c *code) indexOf(addr uint64) int {
	byAddr := func(in instr, addr uint64) int { return cmp.Compare(in.addr, addr) }
	if i, found := slices.BinarySearchFunc(c.instrs, addr, byAddr); found {
		return i
	}
	return -1
}

// findPlaces takes the copies of a block to start with its first instruction that has any.
func (c *code) findPlaces() {
	followsTest, jumpedTo := map[int]bool{}, map[int]bool{}
	for _, in := range c.instrs {
		if in.test != nil {
			followsTest[c.indexOf(in.test.Unequal)] = true
			equal := c.indexOf(in.test.Equal)
			followsTest[equal] = equal >= 0 && c.instrs[equal].old == in.old
		}
		jumpedTo[c.pastInserted(in.target)] = true
	}
	for i, in := range c.instrs {
		if in.instance == nil || followsTest[i] || !c.startsWork(i) {
			continue
		}
		places := in.instance.places[in.block]
		switch {
		case len(places) == 0 || in.old < c.instrs[places[0]].old:
			places = []int{i}
		case in.old > c.instrs[places[0]].old:
		case jumpedTo[i] && !jumpedTo[places[0]]:
			places = slices.Insert(places, 0, i)
		default:
			places = append(places, i)
		}
		in.instance.places[in.block] = places
	}
}

// startsWork reports whether an instruction is the first of those that do the work of an old one.
func (c *code) startsWork(i int) bool {
	in := &c.instrs[i]
	switch in.kind {
	case origin.Copied:
		return true
	case origin.Recoded, origin.Inlined, origin.OpensFrame, origin.TestsTarget:
		return i == 0 || c.instrs[i-1].kind != in.kind || c.instrs[i-1].old != in.old
	}
	return false
}

func (c *code) pastInserted(i int) int {
	for i >= 0 && i < len(c.instrs) && c.instrs[i].kind == origin.Inserted {
		i++
	}
	return i
}
