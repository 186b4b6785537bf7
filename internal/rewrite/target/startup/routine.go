// Package startup has the routine with which a counting copy starts. Package hook says what it does.
//
// It is written once, in the operations of a [Machine], which each target turns into its own instructions.
package startup

import (
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// routine assembles the start-up routine. That can use no library, as it may be in libc itself or run before it.
//
// The steps are assembled in line, and any of them may jump to fail. Subroutines always return instead, as a shadow
// stack demands.
type routine struct {
	Machine
	linux Linux
	hook.Spec
	subroutines
	data []byte
	// referents says what the labels outside the code stand for.
	referents map[Label]target.RoutineFixup

	head, claim Label
	// fail reports the problem. So does failCall, which adds the error that a system call left in Result.
	fail, failCall Label
}

type subroutines struct {
	appendText, appendNumber, skipPrefix                    Label
	open, closeFile, read, write                            Label
	checkEntry, openPath, inspect, allocate, mapPart, blame Label
}

// Assemble returns the routine for a counting copy.
func Assemble(m Machine, linux Linux, spec hook.Spec) target.Routine {
	rt := newRoutine(m, linux, spec)
	rt.enter()
	rt.readLimits()
	rt.readEnvironment()
	rt.enterFolderIfPrivileged()
	rt.chooseProcessFile()
	rt.chooseFile()
	rt.makeFileWhole()
	rt.mapCounters()
	rt.report()
	rt.openBanks()
	rt.leave()

	rt.defineTextRoutines()
	rt.defineFileRoutines()
	rt.defineCheckEntry()
	rt.defineOpenPath()
	rt.defineInspect()
	rt.defineAllocate()
	rt.defineMapPart()
	rt.defineBlame()
	return rt.finish()
}

func newRoutine(m Machine, linux Linux, spec hook.Spec) *routine {
	rt := &routine{Machine: m, linux: linux, Spec: spec, referents: map[Label]target.RoutineFixup{}}
	for _, label := range []*Label{
		&rt.fail, &rt.failCall,
		&rt.appendText, &rt.appendNumber, &rt.skipPrefix,
		&rt.open, &rt.closeFile, &rt.read, &rt.write,
		&rt.checkEntry, &rt.openPath, &rt.inspect, &rt.allocate, &rt.mapPart, &rt.blame,
	} {
		*label = rt.Label()
	}
	rt.claim = rt.constant(string(spec.Layout.Claim()))
	rt.head = rt.constant(string(spec.Layout.Head))
	rt.data = append(rt.data, make([]byte, groupSize)...) // the head is copied in whole groups of words
	return rt
}

func (rt *routine) finish() target.Routine {
	code, unbound := rt.Finish()
	fixups := make([]target.RoutineFixup, len(unbound))
	for i, use := range unbound {
		fixup, isOutside := rt.referents[use.Label]
		if !isOutside {
			panic("startup: a label is used and never bound")
		}
		fixup.Field = use.Field
		fixups[i] = fixup
	}
	return target.Routine{Code: code, Data: rt.data, WorkspaceSize: workspaceSize, Fixups: fixups}
}

// outside returns a label for a place that gets its address when the routine is linked.
func (rt *routine) outside(base target.Base, offset uint64) Label {
	label := rt.Label()
	rt.referents[label] = target.RoutineFixup{Base: base, Offset: offset}
	return label
}

func (rt *routine) fileSize() int64 { return int64(rt.Layout.Size) }

// constant returns the label of a zero-terminated copy of text.
func (rt *routine) constant(text string) Label {
	label := rt.outside(target.InData, uint64(len(rt.data)))
	rt.data = append(append(rt.data, text...), 0)
	return label
}

func (rt *routine) enter() {
	rt.Enter()
	rt.Point(workspace, rt.outside(target.InCounters, rt.CountersSize()))
	rt.put(passedCount, register(Arg0))
	rt.put(passedArguments, register(Arg1))
	rt.put(passedEnvironment, register(Arg2))
	rt.put(folder, number(currentFolder))
	rt.Set(file, -1)
}

// leave goes on to what the routine displaced, with the registers as they were.
func (rt *routine) leave() {
	rt.Leave()
	if rt.Next != 0 {
		rt.GoOn(rt.outside(target.InProgram, rt.Next))
	} else {
		rt.Return()
	}
}
