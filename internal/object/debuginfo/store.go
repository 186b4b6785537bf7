package debuginfo

import (
	"context"
	"debug/elf"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// store returns the changed sections, compressed if the old entries were, and the others as they are.
// A section that has become empty is left out.
func (a *assembly) store(
	ctx context.Context, workers *parallel.Budget, img *elfimage.Image,
) (stored []elfimage.Unloaded, err error) {
	add := func(name string, header elf.Section64, data []byte) {
		stored = append(stored, elfimage.Unloaded{Section: elfimage.Section{Name: name, Section64: header}, Data: data})
	}
	compresses := false
	for i := range img.Sections {
		s := &img.Sections[i]
		name := plainName(s)
		_, isChanged := a.changed[name]
		compresses = compresses || name == infoSection && isCompressed(s)
		switch {
		case !s.IsDebugInfo() || isChanged || name == ".gnu_debuglink":
		case name != s.Name:
			a.changed[name] = a.input[name] // readers take all sections to be named alike
		default:
			add(name, s.Section64, img.Content(s))
		}
	}
	maps.DeleteFunc(a.changed, func(_ string, content []byte) bool { return len(content) == 0 })
	header := elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}
	contents := map[string][]byte(a.changed)
	if index := contents[gdbIndexSection]; index != nil { // gdb maps it, and no tool compresses it
		add(gdbIndexSection, header, index)
		delete(contents, gdbIndexSection)
	}
	if compresses {
		header.Flags = uint64(elf.SHF_COMPRESSED)
		header.Addralign = 8 // readers take the compression header straight from the mapped file
		contents, err = compressAll(ctx, workers, contents)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		add(name, header, contents[name])
	}
	return stored, nil
}
