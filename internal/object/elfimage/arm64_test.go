package elfimage

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa/arm64"
)

func TestPageSizeIsTheLargestThatLoads(t *testing.T) {
	const code, data = elf.PF_R | elf.PF_X, elf.PF_R | elf.PF_W
	load := func(access elf.ProgFlag, addr, offset uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(access), Vaddr: addr, Off: offset, Memsz: 0x800}
	}
	for name, c := range map[string]struct {
		first, second elf.Prog64
		want          uint64
	}{
		"64 KiB apart":          {load(code, 0, 0), load(data, 0x10800, 0x800), 64 << 10},
		"16 KiB apart":          {load(code, 0, 0), load(data, 0x4800, 0x800), 16 << 10},
		"4 KiB apart":           {load(code, 0, 0), load(data, 0x1800, 0x800), 4 << 10},
		"code would lose":       {load(code, 0, 0), load(data, 0x4000, 0x4000), 16 << 10},
		"constants would share": {load(elf.PF_R, 0, 0), load(code, 0x1000, 0x1000), 64 << 10},
	} {
		img := &Image{Arch: arm64.Arch(), Segments: []elf.Prog64{c.first, c.second}}
		if err := img.findPageSize(); err != nil || img.PageSize() != c.want {
			t.Errorf("%s: got %#x, %v, want %#x", name, img.PageSize(), err, c.want)
		}
	}
}

func TestLoaderFeaturesAreKnownOrRefusedByName(t *testing.T) {
	tagged := func(tag elf.DynTag) Image { return Image{Dynamic: []elf.Dyn64{{Tag: int64(tag)}}} }
	for _, c := range []struct {
		img  Image
		want string
	}{
		{tagged(0x70000001), ""}, // BTI_PLT
		{tagged(0x70000003), ""}, // PAC_PLT
		{tagged(0x70000005), ""}, // VARIANT_PCS
		{tagged(0x7000000c), ""}, // MEMTAG_STACK
		{tagged(elf.DT_FILTER), ""},
		{tagged(0x7000000d), "variables that the loader tags"},
		{tagged(0x70000012), "pointers that the loader signs"},
		{tagged(0x70000040), "not known"},
		{Image{Relocations: []Relocation{{Type: 1031}}}, ""}, // TLSDESC
		{Image{Relocations: []Relocation{{Type: 1041}}}, "pointers that the loader signs"},
		{Image{Relocations: []Relocation{{Type: 283}}}, "not known"}, // CALL26
	} {
		c.img.Arch = arm64.Arch()
		err := c.img.checkExtensions()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v%v: got %v, want %q", c.img.Dynamic, c.img.Relocations, err, c.want)
		}
	}
}

func TestMappingSymbolsAreNoNames(t *testing.T) {
	img := &Image{Arch: arm64.Arch()}
	for name, want := range map[string]bool{"$x": true, "$d.12": true, "$xy": false, "": false, "x": false} {
		if got := img.IsMapping(&Symbol{Name: name}); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
}
