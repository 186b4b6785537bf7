package dwarfcheck

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"io"
)

type lineTable struct {
	files []*dwarf.LineFile
	rows  rangeIndex[sourcePosition]
}

type sourcePosition struct {
	file         *dwarf.LineFile
	line, column int
}

func (in *info) readLines() error {
	type key struct {
		offset int64
		folder string
	}
	tables := map[key]*lineTable{}
	for _, u := range in.units {
		u.lines = &lineTable{}
		if u.root == nil {
			continue
		}
		offset, ok := u.root.Val(dwarf.AttrStmtList).(int64)
		if !ok {
			continue
		}
		folder, _ := u.root.Val(dwarf.AttrCompDir).(string)
		if shared := tables[key{offset, folder}]; shared != nil {
			u.lines = shared
			continue
		}
		if err := u.readLineTable(); err != nil {
			return fmt.Errorf("the line table at %#x: %w", offset, err)
		}
		tables[key{offset, folder}] = u.lines
	}
	return nil
}

// readLineTable takes the last of several rows at one address, as symbolizers do.
func (u *unit) readLineTable() error {
	r, err := u.data.LineReader(u.root.Entry)
	if r == nil || err != nil {
		return err
	}
	isDiscarded := false // the linker has dropped the sequence's code
	for previous := (dwarf.LineEntry{EndSequence: true}); ; {
		var row dwarf.LineEntry
		if err := r.Next(&row); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch {
		case previous.EndSequence:
			isDiscarded = !u.code.holds(row.Address)
		case isDiscarded:
		case row.Address < previous.Address:
			return fmt.Errorf("the row at %#x follows one at %#x", row.Address, previous.Address)
		case row.Address > previous.Address:
			position := sourcePosition{previous.File, previous.Line, previous.Column}
			u.lines.rows.add(addressRange{previous.Address, row.Address}, position)
		}
		u.boundaries = append(u.boundaries, row.Address)
		previous = row
	}
	u.lines.files = r.Files()
	u.lines.rows.finish()
	return nil
}

func (t *lineTable) fileName(index int64) string {
	if index < 0 || index >= int64(len(t.files)) {
		return fmt.Sprintf("the missing file %d", index)
	}
	return nameOf(t.files[index])
}

func nameOf(file *dwarf.LineFile) string {
	if file == nil {
		return "no file"
	}
	return file.Name
}
