package lift

import (
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Purpose says what graphs are for.
type Purpose uint8

// The purposes. Only counters need to know where the flags are dead.
const (
	ForLayout Purpose = iota
	ForCounting
)

// Graphs builds the graphs of eligible functions.
func (p *Program) Graphs(ctx context.Context, functions []*Function, purpose Purpose) ([]*Graph, error) {
	graphs := make([]*Graph, len(functions))
	err := p.Workers.Each(ctx, len(functions), func() func(int) error {
		b := p.newBuilder(purpose)
		return func(i int) (err error) {
			graphs[i], err = b.build(functions[i])
			return err
		}
	})
	return graphs, err
}

// builder makes the graph of one function after another, and reuses its slices.
// Its blocks and links cover all the code; export keeps what is reached.
type builder struct {
	*Program
	purpose  Purpose
	function *Function

	// The function's code.
	instrs   []instr
	indexes  []int32 // for each byte of the parts, the instruction that starts there, or -1
	entries  []int32 // instructions
	sites    []PadSite
	loads    []int32                    // the instructions that may read a jump table, ascending
	details  []detail                   // by instruction, only if there are such loads
	operands []uint64                   // ascending; see refersTo
	frames   map[*unwind.FDE][]frameRow // see frameAt
	goRows   gotables.Rows              // the frame sizes

	// Its graph, as far as the tables that are known so far show it.
	blocks  []block
	links   []link
	reached []int32   // blocks
	waysIn  [][]wayIn // by block, only while tables are resolved
	labels  answer    // what formsLabels found for the present links

	dispatches   []dispatch
	tables       []table
	tableIndexes map[tableKey]int32
	rejected     map[int32]bool // loads whose proof failed
	spareRegs    isa.Regs       // see spare
	isSpareKnown bool
	spilled      map[isa.Memory]uint64 // see spilledAddresses; nil until the present constants are asked for it

	liveness  liveSolver
	constants constantSolver
	flags     *flagWalker

	// What holds for all functions.
	calleeCounts   map[tableStart]uint64 // see countCallees
	calleeFates    map[uint64]flagFate
	returns        returnsMemo
	recentFlagUses memo[flagUse] // by spelling
	recentDetails  memo[detail]  // by spelling
}

func (p *Program) newBuilder(purpose Purpose) *builder {
	return &builder{
		Program:      p,
		purpose:      purpose,
		tableIndexes: map[tableKey]int32{},
		constants:    constantSolver{registers: int(p.Arch.Registers)},
		flags:        p.newFlagWalker(),
		calleeCounts: map[tableStart]uint64{},
		calleeFates:  map[uint64]flagFate{},
		returns:      returnsMemo{program: p},
	}
}

func (b *builder) build(f *Function) (*Graph, error) {
	b.reset(f)
	if err := b.decode(); err != nil {
		return nil, err
	}
	b.findTableLoads()
	b.connect()
	if len(b.loads) > 0 {
		b.resolveTables()
	} else if b.purpose == ForCounting {
		b.findLiveness()
	}
	g := b.export()
	b.planPatch(g)
	return g, nil
}

func (b *builder) reset(f *Function) {
	b.function = f
	b.instrs = b.instrs[:0]
	b.indexes = b.indexes[:0]
	b.entries = b.entries[:0]
	b.sites = b.sites[:0]
	b.loads = b.loads[:0]
	b.details = b.details[:0]
	b.operands = b.operands[:0]
	b.frames = nil
	b.rejected = nil
	b.spareRegs, b.isSpareKnown = 0, false
	b.clearDispatches()
}

// resolveTables repeats until the graph and the proofs about its dispatches agree, and leaves the liveness found.
// Tables reveal code, which may hold more tables or spoil the proof of an earlier one.
func (b *builder) resolveTables() {
	const maxDepth = 100 // how deeply tables may hide behind tables
	for round := 0; ; round++ {
		changed := b.reviseDispatches(round < maxDepth)
		if !changed {
			b.findLiveness()
			changed = b.rejectFlagReaders()
		}
		if !changed {
			return
		}
		b.connect()
	}
}
