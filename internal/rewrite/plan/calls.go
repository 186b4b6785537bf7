package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// CallOptions says what may become of calls.
type CallOptions struct {
	NoInline, NoPromote bool
	// Forced inlines and promotes wherever that is possible, in ways that Seed chooses. It is for tests.
	Forced bool
	Seed   uint64
}

// ExpandCalls returns a plan for each graph, with no order yet, in which frequent indirect calls are promoted and
// frequent calls are inlined. counts has the same indexes.
func ExpandCalls(
	ctx context.Context, program *lift.Program, graphs []*lift.Graph, counts []*attach.Counts, opts CallOptions,
) ([]Plan, error) {
	c := newChooser(program, graphs, counts, opts)
	err := program.Workers.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) error {
			c.examine(&c.functions[i])
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	if err := c.choose(ctx); err != nil {
		return nil, err
	}
	plans := make([]Plan, len(graphs))
	err = program.Workers.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) error {
			plans[i] = expand(c.rules, &c.functions[i])
			return nil
		}
	})
	c.noteInnerEntries(plans)
	return plans, err
}

// instance is one appearance of a function's code: its own copy, or its shape in place of a call.
type instance struct {
	*function
	parent *instance // nil in the function's own copy
	host   *function // whose copy it is in
	// returnsTo has the old return addresses of the inlined calls that it is in, the outermost first.
	returnsTo []uint64

	// entered is how often it runs, in a function's own copy too, where it falls as callers inline the function.
	entered float64
	sites   map[uint64]*site    // by the address of the call
	tails   map[int32]*instance // by edge
	// added is how many bytes have been inlined into a function's own copy.
	added float64
}

func (in *instance) takes(block int32) bool { return in.parent == nil || in.shape.takes[block] }

// scale returns the share of the function's executions that fall to this instance.
func (in *instance) scale() float64 { return min(1, in.perCall(in.entered)) }

// site is a call that does not stay as it is.
type site struct {
	length uint32
	// arms has the one callee of a direct call, or the targets that an indirect one is tested for.
	arms       []*arm
	isIndirect bool
	scratch    isa.Reg // for the tests
}

// arm is one callee of a site.
type arm struct {
	target uint64
	share  float64 // of the site's executions

	inlined          *instance // nil if it is called
	opening, closing isa.Reg   // the scratch registers of its frame
}

// chooser decides for all the calls of a program, the best first.
type chooser struct {
	program   *lift.Program
	opts      CallOptions
	rules     *callRules
	policy    callPolicy
	scratch   *lift.ScratchFinder
	functions []function
	byAddr    map[uint64]*function

	waiting heap.Heap[callOffer]
	offered int
}

// callOffer is a call that may be inlined.
type callOffer struct {
	in     *instance
	call   lift.Call
	callee *function
	arm    *arm // of a promoted call, and else nil
	worth  float64
	number int // in the order of offering
}

// Before puts the best candidate first.
func (x callOffer) Before(y callOffer) bool {
	return x.worth > y.worth || x.worth == y.worth && x.number < y.number
}

func newChooser(program *lift.Program, graphs []*lift.Graph, counts []*attach.Counts, opts CallOptions) *chooser {
	c := &chooser{
		program: program, opts: opts, rules: newCallRules(program), scratch: program.NewScratchFinder(),
		functions: make([]function, len(graphs)), byAddr: make(map[uint64]*function, len(graphs)),
	}
	for i, g := range graphs {
		f := &c.functions[i]
		*f = function{Own: Own{g, counts[i]}}
		f.hasThunks = c.rules.hasThunks(f)
		const entry = 0 // the edge
		f.calls = f.edgeCount(entry)
		for _, b := range g.Blocks {
			f.size += float64(b.Size)
		}
		f.root = &instance{function: f, host: f, entered: f.calls}
		c.byAddr[g.Function.Addr] = f
	}
	if opts.Forced {
		c.policy = newForcedPolicy(program, c.functions, opts.Seed)
	} else {
		c.policy = newProfitPolicy(program.Arch, inOwnOrder(graphs, counts))
	}
	return c
}

// examine finds out whether a function can take or give code, if the policy might want it to.
func (c *chooser) examine(f *function) {
	if c.opts.NoInline || !c.policy.considers(f) || !c.rules.mayMixCode(f) {
		return
	}
	f.mayHost = true
	if c.policy.considersCallee(f) && c.rules.mayBeInlined(f) {
		f.stack = c.program.FollowStack(f.Graph)
	}
}

func (c *chooser) choose(ctx context.Context) error {
	for i := range c.functions {
		if f := &c.functions[i]; c.policy.considers(f) {
			c.offerCalls(f.root)
		}
	}
	for len(c.waiting) > 0 && ctx.Err() == nil {
		best := c.waiting.Pop()
		// Its host may have been inlined elsewhere since, and its callee too.
		if worth := c.policy.worth(best); worth < best.worth {
			c.offer(best)
		} else {
			c.inline(best)
		}
	}
	return context.Cause(ctx)
}

// offerCalls promotes an instance's indirect calls, and makes its direct ones candidates.
func (c *chooser) offerCalls(in *instance) {
	for _, call := range in.Graph.Calls {
		if !in.takes(call.Block) || !c.policy.considersCall(in, call.Block) || !c.rules.mayExpand(in.function, call) {
			continue
		}
		if call.Target != 0 && !c.rules.callsOwnExport(call.Addr) {
			c.offer(callOffer{in: in, call: call, callee: c.byAddr[call.Target]})
			continue
		}
		for _, a := range c.promote(in, call) {
			c.offer(callOffer{in: in, call: call, callee: c.byAddr[a.target], arm: a})
		}
	}
	if in.parent == nil {
		c.promoteTailCalls(in)
	}
}

func (c *chooser) offer(x callOffer) {
	if x.callee == nil || !x.in.host.mayHost || c.shapeOf(x.callee) == nil {
		return
	}
	x.worth, x.number = c.policy.worth(x), c.offered
	c.offered++
	if x.worth > 0 {
		c.waiting.Push(x)
	}
}

// count returns how often the call goes to its callee.
func (x callOffer) count() float64 {
	count := x.in.scale() * x.in.blockCount(x.call.Block)
	if x.arm != nil {
		return count * x.arm.share
	}
	return count
}

func (c *chooser) inline(x callOffer) {
	in, length := x.in, c.rules.lengthAt(x.call.Addr)
	if !c.rules.mayInline(in, x.call.Addr, x.callee) {
		return
	}
	returnsTo, opening := append(slices.Clip(in.returnsTo), x.call.Addr+uint64(length)), isa.NoReg
	switch {
	case !c.program.Image.Movable(), c.program.Arch.Link != isa.NoReg:
	case x.arm != nil: // the test has changed it already
		opening = in.sites[x.call.Addr].scratch
	default:
		opening = c.scratch.AtEntry(x.callee.Graph.Function, returnsTo)
		if opening == isa.NoReg {
			return
		}
	}
	a := x.arm
	if a == nil {
		a = &arm{target: x.call.Target, share: 1}
		in.addSite(x.call.Addr, &site{length: length, arms: []*arm{a}})
	}
	a.opening, a.closing = opening, c.scratch.AfterCall(in.Graph.Function, returnsTo)
	c.policy.spend(x)
	in.host.root.added += x.callee.shape.size
	a.inlined = c.instantiate(x.callee, in, returnsTo, x.count())
}

// instantiate returns a new instance of a function, which takes some calls from the function's own copy.
func (c *chooser) instantiate(f *function, parent *instance, returnsTo []uint64, entered float64) *instance {
	in := &instance{function: f, parent: parent, host: parent.host, returnsTo: returnsTo, entered: entered}
	f.isInlined = true
	f.root.entered = max(0, f.root.entered-entered)
	c.offerCalls(in)
	for _, edge := range f.shape.tailEdges() {
		if in.tails == nil {
			in.tails = map[int32]*instance{}
		}
		in.tails[edge] = c.instantiate(f.shape.tails[edge], in, returnsTo, in.scale()*f.edgeCount(edge))
	}
	return in
}

func (in *instance) addSite(addr uint64, s *site) {
	if in.sites == nil {
		in.sites = map[uint64]*site{}
	}
	in.sites[addr] = s
}

// noteInnerEntries tells each plan at which blocks the exits of its inlined instances enter its copy.
func (c *chooser) noteInnerEntries(plans []Plan) {
	for i := range c.functions {
		f := &c.functions[i]
		if !f.isInlined || !mayBeEnteredInside(f.Graph) {
			continue
		}
		entries := map[int32]bool{}
		for _, e := range f.Graph.Edges {
			if e.From != lift.Outside && e.To != lift.Outside && f.shape.takes[e.From] && !f.shape.takes[e.To] {
				entries[plans[i].blockFor(e.To)] = true
			}
		}
		plans[i].InnerEntries = slices.Sorted(maps.Keys(entries))
	}
}
