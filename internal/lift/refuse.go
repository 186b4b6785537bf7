package lift

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// checkRewritable refuses a file that a rewrite would break as a whole.
func checkRewritable(img *elfimage.Image) error {
	has := func(section string) bool { return img.Section(section) != nil }
	ownTables := func(runtime string) error {
		return fmt.Errorf("holds %s, which finds frames through tables of its own; it cannot be optimized", runtime)
	}
	checksummed := func(module string) error {
		return fmt.Errorf("holds %s, which checksums its own code; it cannot be optimized", module)
	}
	switch {
	case has(origin.CountersSection):
		return errors.New("is a counting copy; give the original program")
	case has(origin.Section):
		return errors.New("is already optimized by Temper; give the original program")
	case img.Payload() > 0:
		return fmt.Errorf("has %d bytes appended after its ELF content; "+
			"optimize it before they are appended", img.Payload())
	case holdsOCaml(img), holdsOCamlRuntime(img):
		return ownTables("OCaml code")
	case img.Defines("stg_returnToStackTop"), img.Imports("stg_upd_frame_info"), holdsString(img, ".rodata", "GHCRTS"):
		return ownTables("Haskell code from GHC")
	case img.Defines("gHotSpotVMStructs"):
		return ownTables("the HotSpot virtual machine")
	case has("__ex_table"), has("__jump_table"), has(".altinstructions"):
		return errors.New("has tables for patching its own code or mending faults by pc; it cannot be optimized")
	case img.Defines("_rtld_global"):
		return errors.New("is glibc's dynamic loader, which takes its own extent from the linker, " +
			"so nothing could unwind through copies of its code; it cannot be optimized")
	case img.Imports("profil"), img.Imports("sprofil"), img.Imports("monstartup"), img.Imports("__monstartup"):
		return errors.New("profiles itself, and counts only the pcs in a range such as that up to etext; " +
			"build it without -pg")
	case img.Defines("OSSL_provider_init") && holdsString(img, ".rodata", "module-mac"):
		return checksummed("OpenSSL's FIPS provider")
	case holdsBoringFIPS(img):
		return checksummed("a FIPS module of BoringSSL or AWS-LC")
	case has(".note.fdo.integrity"), img.Defines("FIPS_incore_fingerprint"):
		return checksummed("a FIPS module")
	}
	return nil
}

// holdsOCaml also recognises a plugin or library, which has frame tables but takes the runtime from another module.
func holdsOCaml(img *elfimage.Image) bool {
	isFrameTable := func(s elfimage.Symbol) bool {
		return strings.HasPrefix(s.Name, "caml") && strings.HasSuffix(s.Name, "frametable")
	}
	return slices.ContainsFunc(img.DynSymbols, isFrameTable) || slices.ContainsFunc(img.Symbols, isFrameTable) ||
		img.Imports("caml_call_gc") || img.Imports("caml_c_call")
}

// holdsOCamlRuntime recognises the runtime in a stripped file.
func holdsOCamlRuntime(img *elfimage.Image) bool {
	return holdsString(img, ".rodata", "OCAMLRUNPARAM") &&
		bytes.Contains(img.Content(img.Section(".rodata")), []byte("Fatal error: exception "))
}

// holdsBoringFIPS recognises the module of BoringSSL or AWS-LC, which may keep its strings among its code.
// Go's own linker drops its FDEs, and then it is left as it is.
func holdsBoringFIPS(img *elfimage.Image) bool {
	const test = "FIPS integrity test"
	if img.Section(elfimage.FrameSection) == nil {
		return false
	}
	return img.Defines("BORINGSSL_bcm_text_hash") ||
		holdsString(img, ".rodata", test) || holdsString(img, ".text", test)
}

// holdsString reports whether a section has a C string that ends in text. A stripped file has no symbols, but still
// holds the strings that its runtime needs. The zero is added here, or Temper would find the texts in its own file.
func holdsString(img *elfimage.Image, section, text string) bool {
	return bytes.Contains(img.Content(img.Section(section)), append([]byte(text), 0))
}
