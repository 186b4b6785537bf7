package arm64

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
)

const (
	signedPointers = "pointers that the loader signs"
	taggedGlobals  = "variables that the loader tags"
)

func extensions() isa.Extensions {
	return isa.Extensions{OfTag: extensionOfTag, OfRelocation: extensionOfRelocation}
}

func extensionOfTag(tag elf.DynTag) string {
	// Each number counts from DT_LOPROC, and each name stands for one that starts with DT_AARCH64_.
	const (
		btiPLT, pacPLT, variantPCS            = 0x1, 0x3, 0x5
		memtagMode, memtagHeap, memtagStack   = 0x9, 0xb, 0xc
		memtagGlobals, memtagGlobalsSize      = 0xd, 0xf
		authRELRSize, authRELR, authRELREntry = 0x11, 0x12, 0x13
	)
	if tag < elf.DT_LOPROC || tag >= elf.DT_AUXILIARY { // the last three are the same on every architecture
		return ""
	}
	switch tag - elf.DT_LOPROC {
	case btiPLT, pacPLT, variantPCS, memtagMode, memtagHeap, memtagStack:
		return ""
	case memtagGlobals, memtagGlobalsSize: // a relocated word then holds the distance to its tag
		return taggedGlobals
	case authRELRSize, authRELR, authRELREntry:
		return signedPointers
	}
	return "a dynamic entry that is not known"
}

func extensionOfRelocation(t isa.RelocationType) string {
	const authAbsolute, authRelative, authIRelative = 580, 1041, 1044
	switch r := elf.R_AARCH64(t); {
	case r == elf.R_AARCH64_NULL, r == elf.R_AARCH64_ABS64, r == elf.R_AARCH64_ABS32:
		return ""
	case r >= elf.R_AARCH64_COPY && r <= elf.R_AARCH64_IRELATIVE:
		return ""
	case r == authAbsolute, r >= authRelative && r <= authIRelative:
		return signedPointers
	}
	return "a relocation that is not known"
}
