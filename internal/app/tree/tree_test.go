package tree

import (
	"debug/elf"
	"os"
	"strings"
	"testing"
)

func moduleNames(tree *Tree) (names []string) {
	for _, m := range tree.Modules() {
		names = append(names, strings.Join(m.Names, " "))
	}
	return names
}

func TestAModuleIsOneContent(t *testing.T) {
	top := enter(t)
	lay(t, "app/bin/rdb=ELF1", "app/bin/aof=ELF1", "app/bin.old => app/bin/rdb", "app/bin/server -> rdb",
		"app/bin/cli=ELF2", "app/text=words", "app/empty=", "app/broken=\x7fELF", "current -> app")
	check(t, os.WriteFile("app/x.o", elfFile(elf.ET_REL, ".text", elf.SHT_PROGBITS, ""), 0o644),
		os.WriteFile("app/x.debug", elfFile(elf.ET_DYN, ".text", elf.SHT_NOBITS, ""), 0o644))
	tree := read(t, "current/")
	wantList(t, moduleNames(tree), "bin.old bin/aof bin/rdb", "bin/cli")
	wantList(t, []string{tree.Dir(), tree.Modules()[1].File}, top+"/app", top+"/app/bin/cli")
}

func TestModuleAtFollowsLinksWithinTheTree(t *testing.T) {
	top := enter(t)
	lay(t, "app/usr/bin/x=ELF", "app/bin -> usr/bin", "app/own -> "+top+"/app/bin/x", "app/rooted -> /bin/x",
		"app/above -> ../../bin/x", "app/loop -> loop", "other=ELF", "app/out -> ../other")
	image, err := ReadRoot(t.Context(), "app")
	check(t, err)
	folder := read(t, "app")
	for name, want := range map[string][2]bool{
		"usr/bin/x": {true, true}, "./bin/../bin/x": {true, true}, "own": {true, false}, "rooted": {false, true},
		"above": {false, true}, "loop": {}, "out": {}, "bin": {}, "bin/x/": {}, "missing": {},
	} {
		_, inFolder := folder.ModuleAt(name)
		_, inImage := image.ModuleAt(name)
		if got := [2]bool{inFolder, inImage}; got != want {
			t.Errorf("%s is a module in a folder and in an image: %v, want %v", name, got, want)
		}
	}
}

func TestReadNamesWhatItCannotRead(t *testing.T) {
	enter(t)
	unprivileged(t, func() {
		lay(t, "a/secret\nfile=x", "b/closed/", "file=x")
		check(t, os.Chmod("a/secret\nfile", 0), os.Chmod("b/closed", 0))
		for dir, want := range map[string]string{
			"a": `secret\nfile": permission denied`, "b": "b/closed: permission denied",
			"file": "not a directory", "missing": "no such file", "/": "whole system",
		} {
			_, err := Read(t.Context(), dir)
			wantError(t, err, want)
		}
	})
}

func TestAChangedModuleIsNoticed(t *testing.T) {
	enter(t)
	lay(t, "app/a=ELF", "app/twin=ELF", "app/log=1", "out/")
	tree := read(t, "app")
	lay(t, "app/log=22")
	check(t, tree.CheckUnchanged())
	lay(t, "app/twin=ELF, rebuilt")
	wantError(t, tree.CheckUnchanged(), "app/twin changed")
	_, err := tree.Write(t.Context(), "out", nil)
	wantError(t, err, "app/twin")
}
