package verify_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
	"github.com/temper-opt/temper/internal/verify"
)

// The words that these tests write, with zero in their fields.
const (
	nopWord  = 0xd503201f
	btiCWord = 0xd503245f
	btiJWord = 0xd503249f
	jumpWord = 0x14000000
	adrpWord = 0x90000000
	ldrWord  = 0xf9400000
)

// Where the fields start.
const (
	atRd     = 0
	atRn     = 5
	atOffset = 10
	atRm     = 16
)

const withBTI, withoutBTI = "-DFEATURES=3", "-DFEATURES=2"

// withoutThreads gives a program an import. Only its imports can show that it starts no threads.
const withoutThreads = "-Wl,-u,getpid,--no-as-needed,-lc"

func buildForms(t *testing.T, flags ...string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "forms")
	flags = append(flags, "-nostdlib", "-Wl,--eh-frame-hdr", "testdata/forms_aarch64.S", "-o", program)
	testenv.Output(t, testenv.AArch64.Tool(t, "gcc"), flags...)
	return program
}

func formsPair(t *testing.T, counting bool, flags ...string) *pair {
	t.Helper()
	p := rewrite(t, buildForms(t, flags...), counting, temper.Selection{})
	p.newPlace(p.symbol("spins")) // a copy that is not proved would be left out
	return p
}

func (p *pair) word(addr uint64) uint32 { return binary.LittleEndian.Uint32(p.after.From(addr)) }

func (p *pair) put(addr uint64, words ...uint32) corruption {
	return p.at(addr, func(b []byte) {
		for i, w := range words {
			binary.LittleEndian.PutUint32(b[4*i:], w)
		}
	})
}

// putRegister changes the register that a field of an instruction names.
func (p *pair) putRegister(addr uint64, field int, reg uint32) corruption {
	return p.at(addr, func(b []byte) {
		binary.LittleEndian.PutUint32(b, binary.LittleEndian.Uint32(b)&^(31<<field)|reg<<field)
	})
}

func (p *pair) addToWord(addr uint64, n int32) corruption { return p.put(addr, p.word(addr)+uint32(n)) }

func (p *pair) putJump(addr, to uint64) corruption {
	return p.put(addr, jumpWord|uint32(to-addr)>>2&0x03ffffff)
}

// pageOf returns an adrp of a register, to stand at from.
func pageOf(reg uint32, from, to uint64) uint32 {
	pages := uint32(to>>12 - from>>12)
	return adrpWord | pages&3<<29 | pages>>2&0x7ffff<<5 | reg
}

// findIn returns the address of the first instruction of a kind, in the copy of a function, that matches.
func (p *pair) findIn(function string, kind origin.Kind, match func(instruction) bool) uint64 {
	p.Helper()
	start := p.symbol(function)
	return p.find(func(in instruction) bool { return in.kind == kind && match(in) && p.oldStart(in) == start }).addr
}

func does(op isa.Op) func(instruction) bool {
	return func(in instruction) bool { return in.Operation().Op == op }
}

func flows(flow isa.Flow) func(instruction) bool {
	return func(in instruction) bool { return in.Flow == flow }
}

func refers(kind isa.RefKind) func(instruction) bool {
	return func(in instruction) bool { return in.Ref.Kind == kind }
}

func compares(in instruction) bool { return in.Limit().Kind == isa.Tests }
func sums(in instruction) bool {
	return does(isa.LoadAddress)(in) && in.Operation().Mem.Index != isa.NoReg
}

// newPlace returns where the new code that does the work of an old instruction starts.
func (p *pair) newPlace(old uint64) uint64 {
	p.Helper()
	return p.find(func(in instruction) bool {
		span := p.origins.Spans[p.origins.Find(in.addr)]
		return in.kind.IsWork() && uint64(span.Old)+in.addr-uint64(span.New) == old
	}).addr
}

// refusal is a corruption, and a part of the message that it must give.
type refusal struct {
	corruption
	message string
}

func (p *pair) wantRefusals(all map[string]refusal) {
	p.Helper()
	for what, r := range all {
		_, err := p.check(r.corruption)
		p.wantMessage(what, err, r.message)
	}
}

func (p *pair) wantMessage(what string, err error, message string) {
	p.Helper()
	if v, ok := errors.AsType[*verify.Violation](err); !ok || !strings.Contains(v.Error(), message) {
		p.Errorf("%s gives %v, want %q", what, err, message)
	}
}

// checkEdited changes words of the original and all their copies alike, and then the output alone. That gives what
// a rewriter would write if it overlooked something in the original.
func (p *pair) checkEdited(inOld map[uint64]uint32, inNew ...corruption) error {
	old, now := bytes.Clone(p.before.Data), bytes.Clone(p.after.Data)
	for addr, w := range inOld {
		offset, _ := p.before.Offset(addr, 4)
		binary.LittleEndian.PutUint32(old[offset:], w)
		p.put(addr, w)(now)
	}
	for _, in := range p.instructions() {
		span, _ := p.origins.Lookup(in.addr)
		if w, isEdited := inOld[span.OldAt(in.addr)]; isEdited && in.kind == origin.Copied {
			p.put(in.addr, w)(now)
		}
	}
	together(inNew...)(now)
	return verify.CheckAnyBuild(p.Context(), must(elfimage.Parse(old)), must(elfimage.Parse(now)))
}

func TestAArch64LongFormsAndBranches(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI, "-DLARGE")
	wide := p.findIn("literals", origin.Recoded, does(isa.Load64))
	signed := p.findIn("literals", origin.Recoded, does(isa.LoadSigned32))
	address := p.newPlace(p.symbol("literals") + 16)
	page := p.findIn("large", origin.Recoded, refers(isa.Page21))
	zeroTest := p.newPlace(p.symbol("conditions") + 4)
	bitTest := p.findIn("conditions", origin.Copied, refers(isa.Test14))
	relay := p.findIn("conditions", origin.Inserted, func(in instruction) bool {
		span, _ := p.origins.Lookup(in.Target(in.addr))
		return in.Flow == isa.Jump && span.Old == uint32(p.symbol("leaf"))
	})
	far := p.findIn("large", origin.Inserted, func(in instruction) bool {
		return in.Flow == isa.Jump && p.word(in.addr-4)&0x7e07ffe0 == 0x36000040 // after a tbz over it
	})
	const noLongForm, differs, astray = "no longer form", "differs from its origin", "wrong branch target"
	p.wantRefusals(map[string]refusal{
		"another literal":           {p.addToWord(wide-4, 8<<atOffset), noLongForm},
		"half a literal":            {p.flip(wide+3, 6), noLongForm},
		"a literal with no sign":    {p.put(signed, p.word(signed)^0x00c00000), noLongForm},
		"another base":              {p.putRegister(wide, atRn, 4), noLongForm},
		"another page for an adr":   {p.flip(address+3, 5), noLongForm},
		"another offset for an adr": {p.addToWord(address+4, 8<<atOffset), noLongForm},
		"another page with a nop":   {p.flip(page+3, 5), noLongForm},
		"work after a page":         {p.put(page+4, p.word(address+4)), noLongForm},
		"another copied page":       {p.flip(p.findIn("exclusive", origin.Copied, refers(isa.Page21))+3, 5), "operand"},
		"another tested register":   {p.putRegister(zeroTest, atRd, 1), differs},
		"a wider test":              {p.flip(zeroTest+3, 7), differs},
		"the opposite test":         {p.flip(zeroTest+3, 0), astray},
		"another bit":               {p.flip(bitTest+2, 3), differs},
		"a relay to elsewhere":      {p.putJump(relay, p.symbol("clip")), astray},
		"a relay that calls":        {p.flip(relay+3, 7), "does more than it may"},
		"a long branch's target":    {p.addToWord(far, 1), astray},
	})
}

func TestAArch64MarkersAndSignatures(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI)
	marked, signed := p.symbol("literals"), p.symbol("signed")
	stub := p.findIn("by_halves", origin.Inserted, func(in instruction) bool { return in.IsBranchMarker() })
	const noMarker = "no branch marker"
	p.wantRefusals(map[string]refusal{
		"a patch over a marker":     {p.putJump(marked, p.newPlace(marked)), "an instruction of the original differs"},
		"a patch over a paciasp":    {p.putJump(signed, p.newPlace(signed)), "an instruction of the original differs"},
		"a patch that signs again":  {p.putJump(signed+4, p.newPlace(signed)), "wrong patch"},
		"a patch that skips work":   {p.addToWord(signed+4, 1), "wrong patch"},
		"a copy that does not sign": {p.put(p.newPlace(signed), btiCWord), "differs from its origin"},
		"a stub with no marker":     {p.put(stub, nopWord), noMarker},
		"a stub for calls":          {p.put(stub, btiCWord), noMarker},
	})

	p = formsPair(t, false, withoutBTI)
	signed = p.symbol("signed")
	p.wantRefusals(map[string]refusal{"a patch that never signs": {p.addToWord(signed, 1), "wrong patch"}})
}

func TestAArch64JumpTables(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI)
	borrowing := p.findIn("by_bytes", origin.Recoded, does(isa.LoadSigned32))
	sum := p.findIn("by_bytes", origin.Recoded, sums)
	guard := p.findIn("by_words", origin.Inserted, compares)
	sparing := p.findIn("by_words", origin.Recoded, does(isa.LoadSigned32))
	narrowed := p.findIn("by_addresses", origin.Recoded, sums)
	baseGuard := p.findIn("by_spilled", origin.Inserted, flows(isa.Branch)) - 4
	restore := p.findIn("by_halves", origin.Inserted, does(isa.MoveImm))
	useAsScratch := func(reg uint32) corruption {
		return together(p.putRegister(sparing-8, atRd, reg), p.putRegister(sparing-4, atRd, reg),
			p.putRegister(sparing-4, atRn, reg), p.putRegister(sparing, atRn, reg))
	}
	compareIn := func(reg uint32) (all corruption) {
		all = together(p.putRegister(baseGuard-4, atRn, reg), p.putRegister(baseGuard, atRn, reg))
		for at := baseGuard - 8; at <= baseGuard+4; at += 4 {
			all = together(all, p.putRegister(at, atRd, reg))
		}
		return all
	}
	if _, err := p.check(together(useAsScratch(16), useAsScratch(17))); err != nil {
		t.Errorf("the other spare register gives %v", err)
	}
	const wrongTable, readLater = "wrong jump table", "may be read later"
	const noWayBack, notInserted = "does not go to the original as it was", "does more than it may"
	p.wantRefusals(map[string]refusal{
		"another entry":               {p.addToWord(p.after.Section(origin.TableSection).Addr, 1), wrongTable},
		"a table that starts late":    {p.addToWord(borrowing-4, 4<<atOffset), wrongTable},
		"all the bits of the index":   {p.flip(borrowing+1, 5), wrongTable},
		"a base that is not put back": {p.addToWord(borrowing+8, 1<<atOffset), wrongTable},
		"a load that traps":           {p.flip(borrowing+1, 6), wrongTable},
		"a sum of one byte":           {p.flip(sum+1, 6), wrongTable},
		"a sum with another shift":    {p.flip(sum+1, 2), wrongTable},
		"a sum that sets the flags":   {p.flip(sum+3, 5), wrongTable},
		"a guard of half the index":   {p.flip(guard+3, 7), wrongTable},
		"a guard of another register": {p.putRegister(guard, atRn, 1), wrongTable},
		"a guard that allows more":    {p.addToWord(guard, 1<<atOffset), wrongTable},
		"a signed guard":              {p.flip(guard+4, 3), wrongTable},
		"a scratch that is in use":    {useAsScratch(5), readLater},
		"a scratch that callers keep": {useAsScratch(19), readLater},
		"another base for an address": {p.putRegister(narrowed, atRn, 0), wrongTable},
		"a guard of another base":     {p.putRegister(baseGuard, atRm, 5), notInserted},
		"a guard of another table":    {p.addToWord(baseGuard-4, 4<<atOffset), wrongTable},
		"a guard that lets others on": {p.flip(baseGuard+7, 0), notInserted},
		"a guard that leaves astray":  {p.addToWord(baseGuard+4, 1<<atRn), noWayBack},
		"a guard in a live register":  {compareIn(5), noWayBack},
		"another restored entry":      {p.addToWord(restore, 1<<atRn), readLater},
	})

	// Here the original bounds the index too, so that only the guard's own branch is wrong.
	const maskIndex = 0x92400400 // and x0, x0, #3
	spot := p.symbol("by_words") + 24
	err := p.checkEdited(map[uint64]uint32{spot: maskIndex}, p.flip(guard+4, 0))
	p.wantMessage("a needless guard that leaves on the opposite condition", err, wrongTable)

	// The original's own check is worth nothing if the index or the flags change before its branch.
	between := p.symbol("by_bytes") + 12
	const moveToW0, compareX6 = 0x2a0603e0, 0xf10000df
	for what, w := range map[string]uint32{"a new index": moveToW0, "new flags": compareX6} {
		p.wantMessage(what, p.checkEdited(map[uint64]uint32{between: w}), wrongTable)
	}
}

func TestAArch64Counters(t *testing.T) {
	t.Parallel()
	p := formsPair(t, true, withBTI, withoutThreads)
	const savePair, restorePair = 0xa9bf47f0, 0xa8c147f0
	is := func(w uint32) func(instruction) bool {
		return func(in instruction) bool { return p.word(in.addr) == w }
	}
	save := p.findIn("exclusive", origin.Inserted, is(savePair))
	spare := p.findIn("main", origin.Inserted, does(isa.Store64))
	countIn := func(store uint64, reg uint32) corruption {
		return together(p.putRegister(store-8, atRd, reg), p.putRegister(store-4, atRd, reg),
			p.putRegister(store-4, atRn, reg), p.putRegister(store, atRd, reg))
	}
	dataPage := pageOf(p.word(spare-16)&31, spare-16, p.symbol("shared"))
	const leavesTrace, readLater = "does not keep the program's state", "read later"
	holding := p.findIn("holds_scratch", origin.Inserted, func(in instruction) bool {
		return does(isa.Store64)(in) && in.Operation().Mem.Base == 17
	})
	p.wantRefusals(map[string]refusal{
		"a value that is kept in x16":     {countIn(holding, 16), readLater},
		"a counter in the program's data": {p.put(spare-16, dataPage), "adds to something else"},
		"a store to another word":         {p.addToWord(spare, 1<<atOffset), leavesTrace},
		"a sum that sets the flags":       {p.flip(spare-1, 5), leavesTrace},
		"a register that callers keep":    {countIn(spare, 22), readLater},
		"a register that is not saved":    {countIn(save+20, 15), leavesTrace},
		"registers that change places":    {p.put(save+24, restorePair^1^1<<atOffset), leavesTrace},
		"a stack that stays lowered":      {p.put(save+24, nopWord), leavesTrace},
	})

	// With no call that may pass a linker's code, callers may keep values in x16 and x17.
	call := p.symbol("main") + 28
	const moveToX16, move = 0xaa1503f0, 0xaa1503e0 // from x21
	p.wantMessage("a function with no indirect call", p.checkEdited(map[uint64]uint32{call: move}), readLater)
	p.wantMessage("a function that names x16", p.checkEdited(map[uint64]uint32{call - 4: moveToX16}), readLater)

	const ldxr, stxr = 0xc85f7c22, 0xc8007c23
	load, store := p.symbol("plain_load"), p.symbol("plain_store")
	edits := map[uint64]uint32{load: ldxr, store: stxr}
	err := p.checkEdited(edits)
	p.wantMessage("a counter in an exclusive pair", err, "before its store")
}

func TestAArch64ErratumIsNotCreated(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI, "-DLARGE")
	old := p.symbol("straight") + 4
	old += (0xff8 - p.newPlace(old)) % isa.RefPageSize
	const fromStack, fromPage = ldrWord | 31<<atRn | 2, ldrWord | 1<<atRn | 3
	with := func(old uint64) error {
		now := p.newPlace(old)
		edits := map[uint64]uint32{old: pageOf(1, old, p.symbol("shared")), old + 4: fromStack, old + 8: fromPage}
		return p.checkEdited(edits, p.put(now, pageOf(1, now, p.symbol("shared")), fromStack, fromPage))
	}
	p.wantMessage("an adrp at 0xff8", with(old), "run it wrongly")
	p.wantMessage("an adrp at 0xffc", with(old+4), "run it wrongly")
	if err := with(old - 4); err != nil {
		t.Errorf("an adrp at 0xff4 gives %v", err)
	}
}

func TestAArch64LoadIsKeptFromMultiplyAccumulate(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI)
	load := p.newPlace(p.symbol("accumulates") + 4)
	if p.word(load+4) != nopWord {
		t.Fatalf("%#x follows the load", p.word(load+4))
	}
	const loadFromStack = ldrWord | 31<<atRn | 1
	err := p.checkEdited(map[uint64]uint32{p.symbol("accumulates") + 20: loadFromStack})
	p.wantMessage("a load in place of the move", err, "after the one before")
}

// A call may return by a jump, as setjmp's does.
func TestAArch64MarkerStaysRightAfterACall(t *testing.T) {
	t.Parallel()
	p := formsPair(t, false, withBTI)
	call := p.findIn("joins", origin.Copied, func(in instruction) bool {
		return in.Flow == isa.Call && p.origins.Spans[p.origins.Find(in.addr+4)].Kind == origin.Inserted
	})
	span := p.origins.Spans[p.origins.Find(call)]
	after := uint64(span.Old) + call + 4 - uint64(span.New)
	with := func(marker uint32) error {
		return p.checkEdited(map[uint64]uint32{after: marker})
	}
	p.wantMessage("a jump between a call and its marker", with(btiJWord), "no branch marker")
	if err := with(btiCWord); err != nil {
		t.Errorf("a marker that admits no jump gives %v", err)
	}
}

func TestAArch64Veneers(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	// The new code starts just within the reach of the old, and ends beyond it.
	const reach, margin = 128 << 20, 0x1b1000
	p := formsPair(t, false, withBTI, fmt.Sprintf("-DBSS=%d", reach-margin))
	isVeneer := func(in instruction) bool { return in.kind == origin.Veneer }
	toCopy := p.find(func(in instruction) bool { return isVeneer(in) && in.Target(in.addr) > in.addr }).addr
	old := uint64(p.origins.Spans[p.origins.Find(toCopy)].Old)
	p.wantRefusals(map[string]refusal{
		"a veneer to the next instruction": {p.addToWord(toCopy, 1), "wrong branch target"},
		"a veneer that calls":              {p.flip(toCopy+3, 7), "not one jump"},
		"a veneer to itself":               {p.putJump(toCopy, toCopy), "endless loop"},
		"a veneer back to its patch":       {p.putJump(toCopy, old), "leads to no copy"},
	})
}

func TestNoChangedBitOfAArch64CodeEscapes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags    []string
		counting bool
	}{
		"pie":      {flags: []string{withBTI}},
		"no-pie":   {flags: []string{withoutBTI, "-no-pie"}},
		"counting": {flags: []string{withBTI, withoutThreads}, counting: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := formsPair(t, c.counting, c.flags...)
			tables := p.after.Section(origin.TableSection)
			// Each word takes another four of its bits than the one before.
			addrs := appendRange(p.codeBytes(), tables.Addr, tables.Size)
			p.flipEach(addrs, func(addr uint64) uint64 { return addr / 4 % 8 })
		})
	}
}
