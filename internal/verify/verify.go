// Package verify checks a rewritten program against its original, from the two files alone.
// It shares the decoder and the file readers with the rewriter, and none of its reasoning.
//
// The output's origin map says, for each new instruction, at which old address the original would be in the same
// state. That address is the instruction's origin. The checker does not trust the map, but proves it.
//
// Call two addresses, old or new, equivalent if control goes from both to the same old instruction, or to a copy of it,
// and passes only jumps, padding and counters on the way. The output behaves as the original if all of this is true:
//
//   - A copied instruction has the same bytes as its origin and names the same address. Wherever it can go next is
//     equivalent to where its origin would go.
//   - An instruction that does not reach its operand from the copy is replaced by a known longer form.
//   - Inserted code changes a register only if the original replaces it unread, or the ABI lets the function destroy
//     it. It touches no memory between a load-exclusive and its store.
//   - Where branch markers are enforced, each new target of an indirect transfer admits all that the old one did.
//   - No new code has a sequence that is known to make a processor go wrong.
//   - A jump through a copy's own table goes, for each index, to a place that is equivalent to the original's target.
//     If a register then has another value than in the original, nothing reads it.
//   - An inlined call stores a return address where the call would, and that address is equivalent to the call's end.
//     The callee's code then runs in a context, which the map names and every transfer keeps. Control leaves it where
//     the original returns, by taking that address off the stack, or it hands the frame to code that returns by itself.
//     The stack pointer is followed through the context, to show that each way out finds the return address.
//   - A promoted call goes to a function directly only after it has found its operand equal to that function's address.
//     The original reads no flag or register that an inlined or promoted call changes.
//   - Old code, tables, landing pads and calls enter only code that has no context.
//   - Old code enters a copy only at a place that is equivalent to where it went before. This holds for entry patches,
//     for calls and branches that were aimed at a copy, and for exceptions.
//   - A word of data that held an address in code may hold an equivalent one in a copy, if all the holders of that
//     address now agree, and no others hold the new one. So pointers that were equal still are, and no others.
//   - Each new instruction has the same unwind row and exception entry as its origin, in the form that compilers write.
//     Inlined code lets exceptions pass, as its origin does. In Go code, each instruction has the same value as its
//     origin in every pc table, at each byte that the runtime looks up for it.
//   - A Go program's questions about a pc may pass through known code, which answers with the original's record.
//     Then all of them do, and each record of a copy names its original.
//   - The original holds no address of copied code that it could compare with a pc.
//   - A lookup by name finds the same dynamic symbol. Those that are added name new code, and only by its address.
//   - Nothing else that is loaded has changed, except for the headers, the tables that moved to make room for them,
//     and Go's function table. Every old address is still mapped as it was.
//
// If an analysis cannot follow the code, then the map is not proved, and the file fails.
//
// These rules hold on every architecture. Package machine lists the few questions whose answers differ.
package verify

import (
	"bytes"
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
	"github.com/temper-opt/temper/internal/object/sframe"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// Report says how much was checked.
type Report struct {
	Instructions int
	Dispatches   int
	Inlined      int
	Promoted     int
	Patches      int
	Reaimed      int
	Pointers     int // words of data that now lead to a copy
}

// checker holds the two files, and what each step has found for the later ones.
type checker struct {
	arch    *isa.Arch
	rules   machine.Rules
	plain   *isa.PlainLengths
	workers *parallel.Budget

	before, after        *elfimage.Image
	oldFrames, newFrames *unwind.Frames
	oldSFrame, newSFrame *sframe.Table // nil unless the output has a new one
	origins              *origin.Map
	counters, got        *elfimage.Section
	oldEnd               uint64

	oldGo, newGo *gotables.Module // nil in a program with no Go code
	// replaced holds the words of Go's module and interface tables that may differ. They have checks of their own.
	replaced map[uint64]bool
	dropped  []gotables.Range // the old tables that the output goes without
	// adaptedCalls holds the old calls that go to a look-up of the Go runtime through its adapter.
	adaptedCalls map[uint64]bool

	readsPadBase map[uint64]bool // by personality routine, and empty but for an older Temper's output

	originals, copies []function
	newCode           []byte // from the first span on
	spanIndex         spanIndex
	starts            *addressSet // the new instructions
	entered           *addressSet // those that calls and old code lead to
	patches           []uint64    // ascending

	enforcesMarks  bool                        // Linux lets the original's indirect branches land only on markers
	hasShadowStack bool                        // the original is marked as fit to run with one
	hasDescriptors bool                        // of thread-local variables
	personalities  func() []unwind.Personality // of the old CIEs

	inlinedCalls
	survey
	reaiming
	flagPassing
	paths     *paths // once the dispatches are checked, if there are any or labels were re-aimed
	faults    faults
	spare     spareRegisters
	oldChains chainEnds[uint64]
	newChains chainEnds[chainLink]

	mutex   sync.Mutex // guards the rest while the copies are checked
	report  Report
	newFlow controlFlow
}

// Check returns a *Violation if after may behave differently from before.
// If the files cannot be compared, it returns another error, such as [ErrNoOriginMap] or [ErrOtherBuild].
func Check(ctx context.Context, workers *parallel.Budget, before, after *elfimage.Image) (*Report, error) {
	c, err := newChecker(workers, before, after)
	if err != nil {
		return nil, err
	}
	err = c.run(ctx)
	if _, isViolation := errors.AsType[*Violation](err); isViolation && c.origins.Outdated {
		return nil, fmt.Errorf("%w (%w)", ErrOutdated, err)
	}
	if err != nil {
		return nil, err
	}
	return &c.report, nil
}

func newChecker(workers *parallel.Budget, before, after *elfimage.Image) (*checker, error) {
	section := after.Section(origin.Section)
	if section == nil {
		return nil, ErrNoOriginMap
	}
	origins, err := origin.Decode(after.Content(section))
	if err != nil {
		return nil, err
	}
	if origins.Original != before.Fingerprint() {
		return nil, ErrOtherBuild
	}
	if err := checkStamp(before, after); err != nil {
		return nil, err
	}
	rules, err := rulesFor(before.Arch)
	if err != nil {
		return nil, err
	}
	return checkerOf(workers, rules, before, after, origins), nil
}

func checkerOf(
	workers *parallel.Budget, rules machine.Rules, before, after *elfimage.Image, origins *origin.Map,
) *checker {
	return &checker{
		arch:     before.Arch,
		rules:    rules,
		plain:    before.Arch.Plain(),
		workers:  workers,
		before:   before,
		after:    after,
		origins:  origins,
		oldEnd:   before.End(),
		counters: after.Section(origin.CountersSection),
		got:      before.Section(".got"),

		enforcesMarks:  before.Arch.MarkedTargets != isa.Property{} && before.HasProperty(before.Arch.MarkedTargets),
		hasShadowStack: before.HasProperty(before.Arch.ShadowStack),
		hasDescriptors: before.HasTLSDescriptors(),
	}
}

// checkStamp matters because a stamped output stands in for any file that fits the stamp, with no further check.
func checkStamp(before, after *elfimage.Image) error {
	section := after.Section(origin.StampSection)
	if section == nil {
		return nil
	}
	stamp, err := origin.DecodeStamp(bytes.NewReader(after.Content(section)))
	if err != nil {
		return err
	}
	if stamp != origin.StampOf(before.Data) {
		return ErrOtherFile
	}
	return nil
}

// run takes the steps in order, and stops after the first that finds a fault. So each may rely on those before it.
func (c *checker) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		c.checkFrameTables,
		c.checkSFrameTable,
		c.excusePadBases,
		c.checkGoModule,
		c.checkHeader,
		c.checkSegments,
		c.findReaimedSlots,
		c.checkData,
		c.checkDynamic,
		c.checkAddedSymbols,
		c.checkRelocations,
		c.indexContexts,
		c.checkCoverage,
		c.checkGoAdapters,
		c.findInstructions,
		c.findPatches,
		c.surveyOriginal,
		c.checkOldHeader,
		c.checkTableOrder,
		c.findFlagPassing,
		c.checkVeneers,
		c.checkPatches,
		c.checkOldCode,
		c.checkMethods,
		c.checkReaimedPointers,
		c.checkHolders,
		c.checkCopies,
		c.checkExclusivePairs,
		c.checkErrata,
		c.checkInlinedFrames,
		c.checkSFrameRows,
		c.checkPromotions,
		c.checkDispatches,
		c.checkUnresolvedJumps,
		c.checkLabels,
		c.checkPersonalities,
		c.checkObservedAddresses,
	} {
		if err := cmp.Or(step(ctx), c.faults.verdict()); err != nil {
			return err
		}
	}
	return nil
}
