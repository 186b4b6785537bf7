package debuginfo

import (
	"debug/dwarf"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// An instance is one appearance of a function: its own copy, or its code in place of one call.
type instance struct {
	*unitWriter
	placement
	context  origin.ContextID
	gdbEntry uint64
	// moves and states have only the instance's code.
	ownMoves, ownStates *origin.Inverse
	oldCode             []extent
	// isDeep says that the stack pointer is not always the original's.
	isDeep bool
	// abstract is the function's abstract origin with its children, in which GCC leaves some call sites.
	abstract *entry
	calls    []*entry
	standIns []standIn
}

// withTwins returns a function's entry, after a twin for each of its instances.
// In that order, a debugger that keeps only one entry for a function keeps the one with the function's address.
func (w *unitWriter) withTwins(function *entry) (all []*entry) {
	defer func(outer bool) { w.hasStackBase = outer }(w.hasStackBase)
	w.hasStackBase = w.isBasedOnStack(function)
	var own *entry
	var late, runs []*entry
	var entered *instance
	for _, in := range w.instancesOf(function) {
		twin := in.twinOfFunction(function)
		if w.language() == languageGo && !w.namesOnly {
			runs = append(runs, in.runsOf(twin)...)
		}
		switch {
		case in.isLate():
			late = append(late, in.asLocalFunction(twin))
		case in.context == origin.NoContext:
			own = twin
			if in.isEntered && !w.namesOnly {
				entered = in
			}
			all = append(all, twin)
		default:
			all = append(all, twin)
		}
	}
	w.updateOldTree(function)
	if entered != nil {
		own.children = append(own.children, entered.takeTailCalls(function)...)
	}
	if own == nil {
		own = function
	}
	own.children = append(own.children, late...)
	if len(late) > 0 && w.language() == languageRust && function.has(dwarf.AttrName) {
		all = slices.Insert(all, 0, declare(function, late))
	}
	if len(runs) > 0 {
		all = append(all, &entry{tag: tagRuns, children: runs})
	}
	return append(all, function)
}

// declare returns an entry to stand beside a function, from which gdb takes the namespaces of its local twins.
// In other languages it goes by the linkage name.
func declare(function *entry, twins []*entry) *entry {
	declaration := &entry{tag: function.tag, attributes: []attribute{
		*function.find(dwarf.AttrName), {name: dwarf.AttrDeclaration, form: formFlag, value: 1},
	}}
	for _, twin := range twins {
		twin.set(attribute{name: dwarf.AttrSpecification, form: formRef4, target: declaration})
	}
	return declaration
}

func (w *unitWriter) instancesOf(function *entry) (instances []*instance) {
	moves, states := byContext(w.task, w.inverse, function.code), byContext(w.task, w.states, function.code)
	if len(moves) == 0 {
		return nil
	}
	abstract := w.abstractTree(function)
	for _, context := range slices.Sorted(maps.Keys(moves)) {
		in := &instance{unitWriter: w, context: context, ownMoves: moves[context], oldCode: function.code}
		in.abstract = abstract
		in.placement = w.place(w.task, in.ownMoves, function.code)
		in.gdbEntry = in.entry
		if known := w.instances[instanceName{function.code[0][0], context}]; known.entry == in.entry {
			in.gdbEntry = known.start
		}
		in.ownStates = states[context]
		if in.ownStates == nil {
			in.ownStates = origin.NewInverse(nil)
		}
		in.isDeep = slices.ContainsFunc(in.ownStates.All(), func(m origin.Move) bool { return m.Depth > 0 })
		if len(in.code) > 0 {
			instances = append(instances, in)
		}
	}
	return instances
}

// abstractTree returns an empty entry if the function has no abstract origin in its unit.
func (w *unitWriter) abstractTree(function *entry) *entry {
	abstract := &entry{}
	if origin := function.find(dwarf.AttrAbstractOrigin); origin != nil && origin.form == formRef4 {
		if r := w.readerAt(w.task, origin.value); r.next(abstract) && abstract.code == nil {
			r.readChildren(abstract, 0)
		}
	}
	return abstract
}

// twinOfFunction has all call sites as its own children. lldb finds no others, and LLVM's verifier allows none.
func (in *instance) twinOfFunction(function *entry) *entry {
	if in.namesOnly {
		return in.twinOfScope(function, in.code, nil)
	}
	in.addCalls(function)
	in.addCalls(in.abstract)
	in.ownStates = in.withStandIns()
	twin := in.twinOfScope(function, in.code, nil)
	twin.children = append(twin.children, in.calls...)
	return twin
}

// twinOfScope takes the new code of an entry, if it has any, and the old code of the scope around it.
func (in *instance) twinOfScope(old *entry, code, scope []extent) *entry {
	twin := old.twin()
	twin.remove(dwarf.AttrStartScope, attrEntryView)
	if code != nil {
		twin.setCode(in.format, code)
		scope = old.code
	} else if !in.moveAddress(twin, dwarf.AttrLowpc) {
		in.keepOutOfPatch(twin, dwarf.AttrLowpc) // gdb would list a label with no address as a variable
	}
	if !in.moveAddress(twin, dwarf.AttrEntrypc) {
		twin.remove(dwarf.AttrEntrypc)
	}
	in.moveLocations(twin, scope)
	for _, child := range old.children {
		if inner := in.twinOfMember(child, scope); inner != nil {
			twin.children = append(twin.children, inner)
		}
	}
	return twin
}

// twinOfMember returns nil for an entry that the instance has no use for.
func (in *instance) twinOfMember(old *entry, scope []extent) *entry {
	switch {
	case !in.task.spend(1 + len(old.attributes)), old.tag == dwarf.TagSubprogram, isCallSite(old.tag):
		return nil
	case isFoundByNameOnly(old.tag) && !old.has(dwarf.AttrName):
		return nil
	case in.namesOnly && old.code == nil && old.tag != dwarf.TagLexDwarfBlock:
		return nil
	case old.code == nil:
		return in.twinOfScope(old, nil, scope)
	}
	if code := in.place(in.task, in.ownMoves, old.code).code; len(code) > 0 {
		return in.twinOfScope(old, code, scope)
	}
	if in.namesOnly || in.language() == languageGo { // Go's abstract functions have no scopes
		return nil
	}
	return in.emptyScope(old)
}

// emptyScope stands for a scope of which the instance has no code. Without it, gdb would take the variables of its
// abstract origin for those of the scope around it. An inlined call only holds its place, by which gdb pairs Clang's
// blocks with theirs. lldb would take the parameters of its origin for those of the scope around it.
func (in *instance) emptyScope(old *entry) *entry {
	empty := &entry{tag: old.tag, attributes: []attribute{in.noRanges}}
	if origin := old.find(dwarf.AttrAbstractOrigin); origin != nil && old.tag != dwarf.TagInlinedSubroutine {
		empty.set(*origin)
	}
	return empty
}

// moveAddress gives an attribute the place where its instruction begins, and reports whether there is one.
func (in *instance) moveAddress(twin *entry, name dwarf.Attr) bool {
	a := twin.find(name)
	if a == nil {
		return false
	}
	old := in.address(in.task, a)
	for _, move := range within(in.task, in.ownMoves, extent{old, old + 1}) {
		if now := move.Project(old); !move.IsAuxiliary && (twin.code == nil || contains(twin.code, now)) {
			twin.setAddress(name, now)
			return true
		}
	}
	return false
}

func contains(code []extent, addr uint64) bool {
	return slices.ContainsFunc(code, func(e extent) bool { return addr >= e[0] && addr < e[1] })
}

// isLate reports whether the instance has code before its entry, and a spare address to make up for that.
func (in *instance) isLate() bool { return in.gdbEntry != in.entry }

// asLocalFunction adapts the twin of a late instance. gdb takes a function's first range for its entry, and fails
// before that address: it moves a line's breakpoint up to the entry, and reads the unwind table too far. So the ranges
// start with the spare address, and the twin lies within another entry of the function, where gdb does not look for a
// name. A breakpoint on the name finds the entry by its symbol. An empty range comes first, which lldb takes for the
// entry and gdb ignores.
func (in *instance) asLocalFunction(twin *entry) *entry {
	code := slices.SortedFunc(slices.Values(twin.code), compareStarts)
	code = slices.Insert(code, 0, extent{in.gdbEntry, in.gdbEntry + 1})
	// libbacktrace joins ranges that are at most a byte apart, and finds nothing behind an empty one within them.
	if !slices.ContainsFunc(code, func(e extent) bool { return in.entry-e[1] <= 1 }) {
		code = slices.Insert(code, 0, extent{in.entry, in.entry})
	}
	twin.setCode(in.format, code)
	twin.set(attribute{name: dwarf.AttrExternal, form: formFlag})
	return twin
}
