package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// Delve takes a function for the first of its ranges, keeps one entry for each abstract origin, and does not look
// inside functions. So each unbroken run of Go code that it would miss gets an entry of its own. Those lie within an
// entry of an unknown kind, which Delve enters and gdb does not.

// runsOf returns the entries that Delve needs beside a twin.
func (in *instance) runsOf(twin *entry) (runs []*entry) {
	missed := twin.code
	origin := twin.find(dwarf.AttrAbstractOrigin)
	if origin == nil && !in.isLate() {
		missed = missed[1:]
	}
	for _, code := range missed {
		run := in.clip(twin, code)
		if origin != nil {
			in.nameOutright(run, origin)
		}
		runs = append(runs, run)
	}
	return runs
}

// clip returns the part of a scope that lies in a run, or nil. The lists of locations are shared.
func (in *instance) clip(scope *entry, run extent) *entry {
	var code []extent
	for _, e := range scope.code {
		if e[0] < run[1] && e[1] > run[0] {
			code = append(code, extent{max(e[0], run[0]), min(e[1], run[1])})
		}
	}
	if !scope.has(dwarf.AttrRanges, dwarf.AttrHighpc) {
		return scope
	}
	if code == nil {
		return nil
	}
	clipped := scope.twin()
	clipped.setCode(in.format, code)
	for _, child := range scope.children {
		if !in.task.spend(1 + len(child.code)/8) {
			break
		}
		if inner := in.clip(child, run); inner != nil {
			clipped.children = append(clipped.children, inner)
		}
	}
	return clipped
}

// nameOutright replaces a function's abstract origin by the name and line that it has from there.
func (in *instance) nameOutright(function *entry, origin *attribute) {
	abstract, home := in.follow(origin)
	if abstract == nil {
		return
	}
	function.remove(dwarf.AttrAbstractOrigin)
	name := attribute{name: dwarf.AttrName, form: formString, data: home.text(in.task, abstract.find(dwarf.AttrName))}
	function.attributes = slices.Insert(function.attributes, 0, name)
	if line := abstract.find(dwarf.AttrDeclLine); line != nil {
		function.set(attribute{name: line.name, form: formUnsigned, value: line.value})
	}
}
