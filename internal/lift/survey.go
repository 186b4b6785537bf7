package lift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// Survey finds the functions of a program and judges which can be copied.
// An error reads as the rest of a sentence that starts with the file's name.
func Survey(ctx context.Context, workers *parallel.Budget, img *elfimage.Image) (*Program, error) {
	if err := checkRewritable(img); err != nil {
		return nil, err
	}
	frames, module, err := readTables(img)
	if err != nil {
		return nil, err
	}
	p := newProgram(img, frames, module)
	p.Workers = workers
	if err := p.refusePatchers(); err != nil {
		return nil, err
	}

	// Find the code, and all that refers to it.
	p.findGoQueries()
	p.listParts()
	if err := p.scanParts(ctx); err != nil {
		return nil, err
	}
	p.scanOtherCode()
	p.readSymbols()
	p.scanData()
	p.scanTables()
	p.groupParts()

	// Skip the parts that may not move. Each keeps the first reason that it is given.
	p.skipPatchable()
	p.skipOverlapped()
	if err := p.skipBounded(); err != nil {
		return nil, err
	}
	p.skipListed()
	p.skipOwnPCReaders()
	p.skipUnknownHandlers()
	labelled := p.skipReferenced()
	p.skipDistant()
	p.settleSkips()

	// Find what a graph needs to know of other functions, and judge those that only a graph can clear.
	p.findEntrances()
	p.findReturns()
	if err := p.findFlagPassing(ctx); err != nil {
		return nil, err
	}
	p.freezeHiddenHolders()
	if err := p.skipByGraph(ctx, labelled); err != nil {
		return nil, err
	}
	p.skipTraced()
	p.findReaimableEntries()
	return p, nil
}

// readTables reads the two kinds of table that say where functions are. The module is nil if there is no Go code.
func readTables(img *elfimage.Image) (*unwind.Frames, *gotables.Module, error) {
	frames, err := unwind.Read(img)
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(img.CheckConsistent(), frames.CheckComplete()); err != nil {
		return nil, nil, err
	}
	module, err := gotables.Read(img)
	if err != nil {
		return nil, nil, err
	}
	if module == nil && len(frames.CIEs) == 0 {
		return nil, nil, errors.New("has no .eh_frame section to find functions by; " +
			"build it with -fasynchronous-unwind-tables")
	}
	if module != nil && module.Len(module.TextSections()) > 1 {
		return nil, nil, fmt.Errorf("has its Go code in several text sections, "+
			"which no known Go linker does for %s", img.Arch.Name)
	}
	return frames, module, nil
}

func newProgram(img *elfimage.Image, frames *unwind.Frames, module *gotables.Module) *Program {
	p := &Program{
		Image:           img,
		Arch:            img.Arch,
		Frames:          frames,
		Go:              module,
		got:             img.Section(".got"),
		end:             img.End(),
		probes:          map[uint64]bool{},
		exceptionTables: frames.NewLSDACache(),
	}
	p.hasMarkedTargets = img.HasProperty(img.Arch.MarkedTargets)
	p.throwsAtFaults = sync.OnceValue(p.findFaultHandler)
	var codeEnd, dataEnd uint64
	for i := range img.Sections {
		s := &img.Sections[i]
		if s.Executable() {
			p.code = append(p.code, s)
			codeEnd = max(codeEnd, s.Addr+s.Size)
		}
		if s.Loaded() && s.InFile() {
			dataEnd = max(dataEnd, s.Addr+s.Size)
		}
	}
	p.targets = newAddressSet(img, dataEnd)
	for _, set := range []*addressSet{&p.starts, &p.pointers, &p.called, &p.pinned, &p.frozen, &p.reaimable} {
		*set = newAddressSet(img, codeEnd)
	}
	for _, addr := range img.Probes() {
		p.probes[addr] = true
		p.targets.add(addr)
	}
	return p
}
