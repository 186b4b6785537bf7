package debuginfo

import (
	"context"
	"debug/dwarf"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/base/prose"
)

// With split DWARF, the program holds only a skeleton of each unit, and the rest lies in a .dwo file or in a package of
// those. Those files cannot describe the copies, so each split unit takes the place of its skeleton.

func (u *unit) isSkeleton() bool { return u.root.has(dwarf.AttrDwoName, attrOldDwoName) && !u.isSplit }

// sharesRanges reports whether a unit that stays in another file has its lists among the program's old ones.
func (u *unit) sharesRanges() bool { return u.joined == nil && u.root.has(attrOldRangesBase) }

// joinedKind returns the kind that a unit has in the program.
func (u *unit) joinedKind() byte {
	switch u.kind {
	case splitUnit:
		return compileUnit
	case splitTypeUnit:
		return typeUnit
	}
	return u.kind
}

func (s *source) hasSplitTypes() bool {
	return slices.ContainsFunc(s.typeUnits, func(u *unit) bool { return u.isSplit })
}

// A joiner gathers the units of other files.
type joiner struct {
	*source
	Rewrite
	task  *task
	found map[uint64]*unit // by id
	// hasType is by signature. Each file has all the types that it uses.
	hasType map[uint64]bool
	// lineTables has the new offsets of the tables that name the files of types, by their bytes.
	lineTables map[string]uint64
}

// joinSplitUnits returns a warning if some cannot be read. Their skeletons stay, and get the lines of the copies.
func (s *source) joinSplitUnits(ctx context.Context, r Rewrite) (warnings []string, err error) {
	if !slices.ContainsFunc(s.units, (*unit).isSkeleton) {
		return nil, nil
	}
	j := &joiner{
		source: s, Rewrite: r, task: &task{limit: &s.work},
		found: map[uint64]*unit{}, hasType: map[uint64]bool{}, lineTables: map[string]uint64{},
	}
	j.read(r.Name + ".dwp")
	var missing []string
	for _, u := range s.units {
		if !u.isSkeleton() || ctx.Err() != nil {
			continue
		}
		name := string(u.text(j.task, u.root.find(dwarf.AttrDwoName, attrOldDwoName)))
		folder := string(u.text(j.task, u.root.find(dwarf.AttrCompDir)))
		for _, path := range []string{filepath.Join(folder, name), name, filepath.Base(name)} {
			if j.found[u.id] == nil {
				j.read(path)
			}
		}
		if split := j.found[u.id]; split != nil && split.format == u.format && !split.isInUse {
			j.join(u, split)
		} else {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		const format = "the copies go without the variables that split DWARF keeps in %s, " +
			"since that is missing, damaged or of another build"
		warnings = append(warnings, fmt.Sprintf(format, prose.FirstFew(missing, 3)))
	}
	return warnings, j.task.finish()
}

// read takes in the units of a file, if there is one that can be read.
func (j *joiner) read(name string) {
	path, err := j.Locate(name)
	if err != nil {
		return
	}
	units, err := readSplitFile(path, &j.work)
	if err != nil {
		return
	}
	for _, u := range units {
		switch {
		case !u.isType():
			j.found[u.id] = u
		case !j.hasType[u.id]:
			j.hasType[u.id] = true
			j.joinType(u)
		}
	}
}

func (j *joiner) joinType(u *unit) {
	j.typeUnits = append(j.typeUnits, u)
	lines := u.root.find(dwarf.AttrStmtList)
	if lines == nil {
		return
	}
	section := readerAt(u.home[lineSection], lines.value)
	table, _ := readSized(&section)
	if table.Failed() {
		u.root.remove(dwarf.AttrStmtList)
		return
	}
	if _, isKnown := j.lineTables[string(table.Data)]; !isKnown {
		j.lineTables[string(table.Data)] = j.addInput(lineSection, table.Data)
	}
	lines.value = j.lineTables[string(table.Data)]
	j.task.spend(len(table.Data) / 16)
}

// join gives a split unit what its skeleton knows.
func (j *joiner) join(skeleton, split *unit) {
	skeleton.joined, split.isInUse = split, true
	split.base, split.addressBase = skeleton.base, skeleton.addressBase
	split.home[addressSection] = j.input[addressSection]
	if split.version < 5 {
		split.home[rangeSection] = j.input[rangeSection]
	}
	if base := skeleton.root.find(attrOldRangesBase); base != nil {
		split.rangeBase = base.value
	}
	root := &split.root
	root.code = skeleton.root.code
	for _, a := range skeleton.root.attributes {
		if a.name == dwarf.AttrStmtList || !root.has(a.name) {
			root.set(a)
		}
	}
	root.remove(dwarf.AttrDwoName, attrOldDwoName, attrOldDwoID, attrOldRangesBase, attrOldAddrBase)
	j.joinMacros(j.task, split)
}

// addInput appends to one of the program's sections, and returns the offset of what it added.
func (s *source) addInput(name string, content []byte) uint64 {
	old := s.input[name]
	if !s.isExtended[name] {
		s.isExtended[name] = true
		old = slices.Clone(old)
	}
	s.input[name] = append(old, content...)
	return uint64(len(old))
}
