// Package dwarfcheck shows that the DWARF of a rewritten program says what the original's says. It reads the two with
// debug/dwarf and readers of its own, and shares no code with the package that writes DWARF.
//
// What a file says at an address is a list of facts: the unit, the line, the function and its frame base, each inlined
// call and lexical block, and each visible variable with its type and location. Facts hold meanings and no encodings,
// so they are the same whatever the forms and offsets are. These must hold:
//
//   - A copied instruction has the facts of its origin. So has the last byte of a call, which is where debuggers look
//     up a caller's frame, and the call has the same call site.
//   - An old address has the facts and call sites that it had. In the jump at an old entry only the function must be
//     the same, since other addresses there are moved back to the jump's start.
//   - Every entry outside the functions, such as a type or a global variable, is still there.
//
// Entries in the supplementary file of dwz are compared by their offsets, and type units of DWARF 4 by their
// signatures. Split units are not followed.
package dwarfcheck

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/origin"
)

// Files names a program and its DWARF.
type Files struct {
	Program string
	Debug   string // empty if the DWARF is in the program
}

// Check compares the DWARF of a rewritten program with that of its original. It is an error if either cannot be read.
func Check(original, output Files) (*Report, error) {
	before, err := load(original)
	if err != nil {
		return nil, err
	}
	after, err := load(output)
	if err != nil {
		return nil, err
	}
	origins, err := origin.Decode(after.code.origins)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", output.Program, err)
	}
	c := checker{before: before, after: after, report: &Report{Counts: map[Kind]int{}}}
	for span := range origins.All() {
		c.checkSpan(span)
	}
	c.checkOldAddresses()
	c.checkOldCallSites()
	c.checkDeclarations()
	return c.report, nil
}

// A file is a program together with its DWARF.
type file struct {
	code *code
	*info
}

func load(files Files) (file, error) {
	code, err := readCode(files.Program)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", files.Program, err)
	}
	path := files.Debug
	if path == "" {
		path = files.Program
	}
	info, err := readInfo(path, code)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	return file{code, info}, nil
}

type checker struct {
	before, after file
	report        *Report
	want, got     []fact // kept between addresses, for their memory
}

func (c *checker) checkSpan(span origin.Extent) {
	start, end, old := uint64(span.New), uint64(span.End), uint64(span.Old)
	switch {
	case span.Kind == origin.Copied:
		for addr, inst := range c.after.code.instructions(start, end) {
			c.checkInstruction(addr, span.OldAt(addr))
			if inst.Flow.IsCall() {
				c.checkCall(addr+uint64(inst.Len), span.OldAt(addr))
			}
		}
	case span.Kind.EndsAtReturnAddress(), span.Kind == origin.CallsRest: // the callee has already begun
		c.checkCall(end, old)
	case span.Kind == origin.Recoded, span.Kind == origin.Promoted:
		c.checkInstruction(start, old)
		for addr, inst := range c.after.code.instructions(start, end) {
			if inst.Flow.IsCall() {
				c.checkCall(addr+uint64(inst.Len), old)
			}
		}
	}
}

func (c *checker) checkInstruction(addr, old uint64) {
	c.compareFacts(addr, old)
	if len(c.want) > 0 {
		c.report.Instructions++
	}
	for _, f := range c.want {
		if f.kind == Location && f.value != nowhere {
			c.report.Locations++
		}
	}
}

// checkCall takes a return address in a copy, and the start of the old call.
func (c *checker) checkCall(returnAddress, oldCall uint64) {
	call, ok := c.before.code.instruction(oldCall)
	if !ok || !call.Flow.IsCall() {
		return
	}
	oldReturnAddress := oldCall + uint64(call.Len)
	c.compareFacts(returnAddress-1, oldReturnAddress-1)
	c.report.CallSites += len(c.before.callSites[oldReturnAddress])
	c.compareCallSites(returnAddress, oldReturnAddress)
}

func (c *checker) compareFacts(addr, old uint64) {
	atEntry := c.before.isEntry(old) && c.after.isEntry(addr)
	c.want = c.before.appendFacts(c.want[:0], position{addr: old, atEntry: atEntry})
	c.got = c.after.appendFacts(c.got[:0], position{addr: addr, atEntry: atEntry})
	c.reportFirstDifference(addr, old, c.want, c.got)
}

// reportFirstDifference leaves out the later ones, which mostly follow from it.
func (c *checker) reportFirstDifference(addr, old uint64, want, got []fact) {
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	d := Difference{Address: addr, Origin: old, Want: "nothing more", Got: "nothing more"}
	if same < len(got) {
		d.Kind, d.Got = got[same].kind, got[same].String()
	}
	if same < len(want) {
		d.Kind, d.Want = want[same].kind, want[same].String()
	}
	if d.Kind != "" {
		c.add(d)
	}
}

func (c *checker) add(d Difference) {
	if functions := c.before.functions.at(d.Origin); len(functions) > 0 {
		d.Function = functions[0].name()
	}
	c.report.add(d)
}

// checkOldAddresses looks wherever the facts of either file may change, and so covers every byte.
func (c *checker) checkOldAddresses() {
	addrs := slices.Concat(c.before.boundaries, c.after.boundaries)
	slices.Sort(addrs)
	for _, addr := range slices.Compact(addrs) {
		if !c.before.code.holds(addr) {
			continue
		}
		c.report.OldAddresses++
		switch start, isInJump := c.newJumpAround(addr); {
		case !isInJump:
			c.compareFacts(addr, addr)
		case addr == start:
			c.reportFirstDifference(addr, addr, c.before.functionFacts(addr), c.after.functionFacts(addr))
		}
	}
}

// newJumpAround returns the start of a jump that the rewrite has put over an old address.
func (c *checker) newJumpAround(addr uint64) (start uint64, ok bool) {
	arch := c.after.code.arch
	for start := addr - addr%arch.PCQuantum - arch.PatchLen + arch.PCQuantum; start <= addr; start += arch.PCQuantum {
		old, now := c.before.code.from(start), c.after.code.from(start)
		n := min(len(old), len(now), int(arch.PatchLen))
		if bytes.Equal(old[:n], now[:n]) {
			continue
		}
		inst, ok := c.after.code.instruction(start)
		isJump := ok && inst.Flow.IsDirectBranch() && !inst.Flow.IsCall() && !inst.Flow.IsConditional()
		if isJump && addr < start+uint64(inst.Len) && !bytes.Equal(old[:inst.Len], now[:inst.Len]) {
			return start, true
		}
	}
	return 0, false
}

func (c *checker) checkOldCallSites() {
	for _, addr := range c.before.callSiteAddresses() {
		if _, isInJump := c.newJumpAround(addr); !isInJump {
			c.compareCallSites(addr, addr)
		}
	}
}

func (c *checker) compareCallSites(addr, old uint64) {
	want, got := c.before.callSites[old], c.after.callSites[addr]
	if addr != old {
		// A tail call may start where a call returns to, and keeps its old address.
		want = slices.DeleteFunc(slices.Clone(want), (*entry).isTailCall)
	}
	if len(want) != len(got) {
		c.add(Difference{
			Kind: CallSite, Address: addr, Origin: old,
			Want: fmt.Sprintf("%d call sites", len(want)), Got: fmt.Sprintf("%d call sites", len(got)),
		})
		return
	}
	for _, site := range want {
		wantFacts := site.callFacts(old)
		agrees := func(e *entry) bool { return slices.Equal(wantFacts, e.callFactsLike(site, addr)) }
		if !slices.ContainsFunc(got, agrees) {
			c.reportFirstDifference(addr, old, wantFacts, got[0].callFactsLike(site, addr))
		}
	}
}

// callFactsLike leaves out what a call site may add to the target of the original's, to tell of the callee's copies.
func (e *entry) callFactsLike(original *entry, returnAddress uint64) []fact {
	facts := e.callFacts(returnAddress)
	if target := original.callTarget(); strings.HasPrefix(facts[0].value, target) || e.listsCallees() {
		facts[0].value = target
	}
	return facts
}

func (c *checker) checkDeclarations() {
	if !bytes.Equal(c.before.supplementID, c.after.supplementID) {
		c.report.add(Difference{
			Kind: Declaration,
			Want: fmt.Sprintf("the supplementary file %x", c.before.supplementID),
			Got:  fmt.Sprintf("the supplementary file %x", c.after.supplementID),
		})
	}
	kept := map[fact]bool{}
	for f := range c.after.declarations() {
		kept[f] = true
	}
	for f := range c.before.declarations() {
		if !kept[f] {
			c.report.add(Difference{Kind: Declaration, Want: f.String(), Got: "no such entry"})
		}
	}
}
