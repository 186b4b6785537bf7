package symbolize

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"path"
	"sort"
	"strings"
)

// unit is a compilation unit.
type unit struct {
	entries *entries
	root    *dwarf.Entry
	isRead  bool

	folder    string
	files     []*dwarf.LineFile
	sequences intervals[[]row]
	scopes    intervals[*scope]
}

// row is a row of the line table, which holds up to the next.
type row struct {
	addr         uint64
	file         *dwarf.LineFile
	line, column int32
}

// scope is a function or an inlined call.
type scope struct {
	entry dwarf.Offset
	// caller is nil in a function. call is where the caller has the call.
	caller *scope
	call   row
	depth  int
}

func (u *unit) readOnce(split *splitFiles) error {
	if u.isRead {
		return nil
	}
	u.isRead = true
	u.folder = u.entries.text(u.root, dwarf.AttrCompDir)
	if err := u.readLines(); err != nil {
		return err
	}
	if u.splitName() != "" {
		entries, root, err := split.find(u)
		if err != nil {
			// The skeleton may repeat the inlined calls, as Clang's and Rust's can.
			return cmp.Or(u.readScopes(), err)
		}
		u.entries, u.root = entries, root
	}
	return u.readScopes()
}

func (u *unit) readLines() error {
	table, err := u.entries.LineReader(u.root)
	if err != nil || table == nil {
		return err
	}
	var sequences intervals[[]row]
	var rows []row
	for {
		var e dwarf.LineEntry
		err := table.Next(&e)
		switch {
		case errors.Is(err, io.EOF):
			sequences.sort()
			u.sequences, u.files = sequences, table.Files()
			return nil
		case err != nil:
			return err
		case !e.EndSequence:
			rows = append(rows, row{e.Address, e.File, int32(e.Line), int32(e.Column)})
		case len(rows) > 0:
			sequences.add([][2]uint64{{rows[0].addr, e.Address}}, rows)
			rows = nil
		}
	}
}

func (u *unit) readScopes() error {
	r := u.entries.Reader()
	r.Seek(u.root.Offset)
	var scopes intervals[*scope]
	var open []*scope // for each entry whose children are being read, the innermost scope up to it
	for isRoot := true; isRoot || len(open) > 0; isRoot = false {
		entry, err := r.Next()
		if err != nil {
			return err
		}
		if entry == nil || entry.Tag == 0 && isRoot {
			break
		}
		if entry.Tag == 0 {
			open = open[:len(open)-1]
			continue
		}
		var inner *scope
		if !isRoot {
			inner = open[len(open)-1]
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			ranges, err := u.entries.ranges(entry)
			if err != nil {
				return err
			}
			inner = u.newScope(entry, inner)
			scopes.add(ranges, inner)
		}
		if entry.Children {
			open = append(open, inner)
		}
	}
	scopes.sort()
	u.scopes = scopes
	return nil
}

func (u *unit) newScope(entry *dwarf.Entry, around *scope) *scope {
	if entry.Tag == dwarf.TagSubprogram || around == nil {
		return &scope{entry: entry.Offset}
	}
	line, _ := entry.Val(dwarf.AttrCallLine).(int64)
	column, _ := entry.Val(dwarf.AttrCallColumn).(int64)
	call := row{line: int32(line), column: int32(column)}
	if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && uint64(file) < uint64(len(u.files)) {
		call.file = u.files[file]
	}
	return &scope{entry: entry.Offset, caller: around, call: call, depth: around.depth + 1}
}

func (u *unit) chain(addr uint64, symbol string) (chain []Location) {
	at, hasRow := u.rowAt(addr)
	s := u.innermostAt(addr)
	switch {
	case s == nil && hasRow:
		return []Location{u.location(readable(symbol), at)}
	case s == nil:
		return nil
	}
	for ; s.caller != nil; s = s.caller {
		chain = append(chain, u.location(u.entries.functionName(s.entry, ""), at))
		at = s.call
	}
	return append(chain, u.location(u.entries.functionName(s.entry, symbol), at))
}

func (u *unit) rowAt(addr uint64) (_ row, found bool) {
	for rows := range u.sequences.at(addr) {
		next := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr })
		return rows[max(next-1, 0)], true
	}
	return row{}, false
}

func (u *unit) innermostAt(addr uint64) (innermost *scope) {
	for s := range u.scopes.at(addr) {
		innermost = cmp.Or(innermost, s)
		if s.depth > innermost.depth {
			innermost = s
		}
	}
	return innermost
}

func (u *unit) location(function string, at row) Location {
	location := Location{Function: function, Line: int(at.line), Column: int(at.column)}
	if at.file != nil {
		location.File = u.pathOf(at.file.Name)
	}
	return location
}

// pathOf puts a file's name under the compiler's folder, which debug/dwarf has done only for some versions and forms.
func (u *unit) pathOf(name string) string {
	if path.IsAbs(name) || strings.HasPrefix(name, path.Clean(u.folder)+"/") {
		return path.Clean(name)
	}
	return path.Join(u.folder, name)
}
