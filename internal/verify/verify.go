// Package verify checks a rewritten program against its original, from the two files alone.
// It shares the decoder and the file readers with the rewriter, and none of its reasoning.
//
// The origin map is only a claim: that each new instruction stands for the machine state at some old address.
// Two addresses, old or new, are equivalent if they lead to the same old instruction by way of jumps, padding and
// counters alone. The claim holds if every step keeps it:
//
//   - a copied instruction has its origin's bytes and operand address, and goes on to equivalent places;
//   - a jump through a private table goes, for each index, to a place equivalent to the original's, and any
//     register that then differs is never read;
//   - every way from old code into a copy, by a patch, a re-aimed branch or an exception, leads to an equivalent place;
//   - each new instruction has its origin's unwind row and exception entry, in the form that compilers write,
//     or in Go its origin's value in every pc table;
//   - nothing in the original holds an address of copied code that it could compare with a pc;
//   - nothing else that is loaded has changed, but for the headers, the tables that made way for them, and Go's function
//     table, and every old address is still mapped as it was.
//
// Where an analysis cannot follow the code, the claim is not shown, and the file fails.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Kind names a way in which a file can be wrong.
type Kind string

// The kinds of violation.
const (
	BadHeader      Kind = "header"
	BadOriginMap   Kind = "origin map"
	BadInstruction Kind = "instruction"
	BadOperand     Kind = "operand address"
	BadBranch      Kind = "branch target"
	BadTable       Kind = "jump table"
	BadCounter     Kind = "counter"
	BadUnwind      Kind = "unwind entry"
	BadException   Kind = "exception entry"
	BadGoTable     Kind = "Go table"
	BadPatch       Kind = "patch"
	BadCopy        Kind = "copy" // of a function that had to stay
	StrayChange    Kind = "change"
)

// Violation is a difference between the files that may change what the program does.
type Violation struct {
	Kind   Kind
	Addr   uint64
	Detail string
	// Functions holds, in ascending order, the original's functions whose copies or entry patches are not shown to be
	// right. It has all that failed the same check, of which the other fields describe one; a later check may fail more.
	// Each is the start of an FDE or of a Go function, so a cold part stands here by its own address.
	// It is empty if the fault is in no function.
	Functions []uint64
}

func (v *Violation) Error() string {
	return fmt.Sprintf("wrong %s at %#x: %s", v.Kind, v.Addr, v.Detail)
}

func violation(kind Kind, addr uint64, detail string) error {
	return &Violation{Kind: kind, Addr: addr, Detail: detail}
}

// Report says how much was checked.
type Report struct {
	Instructions int `json:"instructions"`
	Dispatches   int `json:"table_jumps"`
	Patches      int `json:"entry_patches"`
	Reaimed      int `json:"reaimed_branches"`
}

type checker struct {
	arch                 *isa.Arch
	workers              *parallel.Budget
	before, after        *elfimage.Image
	oldFrames, newFrames *unwind.Frames
	origins              *origin.Map
	counters, got        *elfimage.Section
	oldEnd               uint64

	oldGo, newGo *gotables.Module // nil in a program with no Go code
	// replaced holds the words of Go's module and interface tables that may differ, since checks of their own see to them.
	replaced map[uint64]bool
	dropped  []gotables.Range // the old tables that the output goes without

	readsPadBase map[uint64]bool // by personality routine, and empty but for an older Temper's output

	originals, copies []function
	newCode           []byte      // from the first span on
	starts            *addressSet // the new instructions
	entered           *addressSet // those that calls and old code lead to
	patches           []uint64    // ascending

	survey
	flagPassing
	faults    faults
	oldChains chainEnds[uint64]
	newChains chainEnds[farLink]

	mutex      sync.Mutex
	report     Report
	arrows     []arrow
	pads       []padRange
	dispatches []*dispatch
	jumps      []uint64 // the new indirect jumps that are copied as they are
}

// Check returns a *Violation if after may behave differently from before.
func Check(ctx context.Context, workers *parallel.Budget, before, after *elfimage.Image) (*Report, error) {
	section := after.Section(origin.Section)
	if section == nil {
		return nil, errors.New("it has no origin map, so Temper did not write it")
	}
	origins, err := origin.Decode(after.Content(section))
	if err != nil {
		return nil, err
	}
	if origins.Original != before.Fingerprint() {
		return nil, errors.New("it was made from another build")
	}
	c := &checker{
		arch: before.Arch, workers: workers,
		before: before, after: after, origins: origins, oldEnd: before.End(),
		counters: after.Section(origin.CountersSection), got: before.Section(".got"),
	}
	err = c.run(ctx)
	if violation := (*Violation)(nil); origins.Outdated && errors.As(err, &violation) {
		return nil, fmt.Errorf("an older Temper wrote it, by rules that let some programs break; optimize again (%w)", err)
	}
	if err != nil {
		return nil, err
	}
	return &c.report, nil
}

func (c *checker) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		c.checkFrameTables,
		c.excusePadBases,
		c.checkGoModule,
		c.checkHeader,
		c.checkSegments,
		c.checkData,
		c.checkDynamic,
		c.checkRelocations,
		c.checkCoverage,
		c.findInstructions,
		c.findPatches,
		c.surveyOriginal,
		c.checkOldHeader,
		c.checkTableOrder,
		c.findFlagPassing,
		c.checkPatches,
		c.checkOldCode,
		c.checkMethods,
		c.checkCopies,
		c.checkDispatches,
		c.checkUnresolvedJumps,
		c.checkPersonalities,
		c.checkObservedAddresses,
	} {
		if err := cmp.Or(step(ctx), c.faults.verdict()); err != nil {
			return err
		}
	}
	return nil
}
