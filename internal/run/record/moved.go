package record

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// formerCode returns the mappings of files that a process had where it now has scratch memory, as it has after moving
// its code to huge pages. Written before the present ones, they tell a reader what the kernel would have told it at the
// time.
func formerCode(pid int, regions []region) (former []perfdata.Mapping) {
	var scratch []region
	for _, r := range regions {
		if r.executable && r.isScratch() {
			scratch = append(scratch, r)
		}
	}
	if len(scratch) == 0 {
		return nil
	}
	isReplaced := func(code perfdata.Mapping) bool {
		return slices.ContainsFunc(scratch, func(r region) bool {
			return r.Path != code.Path && r.Start < code.Start+code.Size && code.Start < r.Start+r.Size
		})
	}
	program := programCode(pid)
	candidates := slices.Clone(program)
	tried := map[string]bool{}
	if len(program) > 0 {
		tried[program[0].Path] = true
	}
	for _, r := range regions { // by address, so each file is judged by its lowest mapping
		if !tried[r.Path] {
			tried[r.Path] = true
			candidates = append(candidates, libraryCode(r.Mapping)...)
		}
	}
	return slices.DeleteFunc(candidates, func(code perfdata.Mapping) bool { return !isReplaced(code) })
}

// programCode finds the program by its entry point, since it may have no mapping left at all.
func programCode(pid int) []perfdata.Mapping {
	path, err := os.Readlink(proctree.Path(pid, "exe"))
	entry := entryPoint(pid)
	if err != nil || entry == 0 {
		return nil
	}
	f, err := elf.Open(proctree.Path(pid, "exe"))
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	var file unix.Stat_t
	if unix.Stat(proctree.Path(pid, "exe"), &file) != nil {
		return nil
	}
	return codeOf(f, perfdata.Mapping{PID: uint32(pid), Path: path, Inode: file.Ino}, entry-f.Entry)
}

// entryPoint returns zero if the auxiliary vector cannot be read.
func entryPoint(pid int) uint64 {
	const atEntry, pairSize = 9, 16
	vector, _ := os.ReadFile(proctree.Path(pid, "auxv"))
	for ; len(vector) >= pairSize; vector = vector[pairSize:] {
		if binary.LittleEndian.Uint64(vector) == atEntry {
			return binary.LittleEndian.Uint64(vector[8:])
		}
	}
	return 0
}

// libraryCode finds where a file's code was from the lowest mapping that the file still has.
func libraryCode(lowest perfdata.Mapping) []perfdata.Mapping {
	f := openMapped(lowest)
	if f == nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	var holder *elf.Prog
	for _, p := range f.Progs {
		// Two segments may share a page of the file. If one of them is code, that is the one that has gone.
		holds := p.Type == elf.PT_LOAD && pageOf(p.Off) <= lowest.Offset && lowest.Offset < p.Off+p.Filesz
		if holds && (holder == nil || holder.Flags&elf.PF_X != 0) {
			holder = p
		}
	}
	if holder == nil {
		return nil
	}
	return codeOf(f, lowest, lowest.Start-(holder.Vaddr+lowest.Offset-holder.Off))
}

// codeOf returns the mappings that a loader makes of a file's code, with the process and file of another.
func codeOf(f *elf.File, like perfdata.Mapping, bias uint64) (code []perfdata.Mapping) {
	id := buildIDIn(f)
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			start, end := pageOf(p.Vaddr), pageOf(p.Vaddr+p.Memsz+pageSize()-1)
			code = append(code, perfdata.Mapping{
				PID: like.PID, Path: like.Path, BuildID: id, Start: bias + start, Size: end - start,
				Offset: pageOf(p.Off), Inode: like.Inode,
			})
		}
	}
	return code
}

func pageSize() uint64 { return uint64(os.Getpagesize()) }

func pageOf(address uint64) uint64 { return address &^ (pageSize() - 1) }

func (r region) isScratch() bool { return r.Huge || profile.IsScratch(r.Path) }
