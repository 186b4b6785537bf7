package tree

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/run/output"
)

const nobody = 65534

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// enter goes to a new folder that every user can reach and write, and returns its real path.
func enter(t *testing.T) string {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err, os.Chmod(folder, 0o777), os.Chmod(filepath.Dir(folder), 0o755))
	t.Chdir(folder)
	t.Cleanup(func() { check(t, output.RemoveAll(folder)) })
	return folder
}

// lay makes entries: "folder/", "link -> target", "hard link => file", and "file=content".
// A content that starts with "ELF" makes a program, and one that starts with "NEW" makes one that Temper wrote.
func lay(t *testing.T, entries ...string) {
	t.Helper()
	defer syscall.Umask(syscall.Umask(0o022))
	for _, spec := range entries {
		link, target, isLink := strings.Cut(spec, " -> ")
		second, first, isHardLink := strings.Cut(spec, " => ")
		file, content, isFile := strings.Cut(spec, "=")
		switch {
		case isLink:
			check(t, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
		case isHardLink:
			check(t, os.MkdirAll(filepath.Dir(second), 0o755), os.Link(first, second))
		case isFile:
			check(t, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, expand(content), 0o644))
		default:
			check(t, os.MkdirAll(spec, 0o755))
		}
	}
}

func expand(content string) []byte {
	switch {
	case strings.HasPrefix(content, "ELF"):
		return elfFile(elf.ET_EXEC, ".text", elf.SHT_PROGBITS, content)
	case strings.HasPrefix(content, "NEW"):
		return elfFile(elf.ET_EXEC, origin.Section, elf.SHT_PROGBITS, content)
	}
	return []byte(content)
}

// elfFile returns a file with one empty section, which ends with some text.
func elfFile(kind elf.Type, section string, sectionType elf.SectionType, text string) []byte {
	const headerSize, sectionSize = 64, 64
	names := "\x00" + section + "\x00"
	header := elf.Header64{
		Type: uint16(kind), Machine: uint16(elf.EM_RISCV), Version: 1, Ehsize: headerSize,
		Shoff: headerSize, Shentsize: sectionSize, Shnum: 3, Shstrndx: 2,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	sections := []elf.Section64{
		{},
		{Name: 1, Type: uint32(sectionType)},
		{Type: uint32(elf.SHT_STRTAB), Off: headerSize + 3*sectionSize, Size: uint64(len(names))},
	}
	file, _ := binary.Append(nil, binary.LittleEndian, header)
	file, _ = binary.Append(file, binary.LittleEndian, sections)
	return append(file, names+text...)
}

// listing describes what a folder holds, in the form that lay takes.
func listing(t *testing.T, dir string) (entries []string) {
	t.Helper()
	firstNames := map[inode]string{}
	check(t, walk(t.Context(), dir, func(e *entry) error {
		first, isHardLink := firstNames[e.stamp.inode]
		switch {
		case e.name == ".":
		case isHardLink:
			entries = append(entries, e.name+" => "+first)
		case e.isFolder():
			entries = append(entries, e.name+"/")
		case e.isLink():
			entries = append(entries, e.name+" -> "+e.writtenAs)
		case e.isFile():
			content, err := os.ReadFile(filepath.Join(dir, e.name))
			check(t, err)
			entries = append(entries, e.name+"="+string(content[bytes.LastIndexByte(content, 0)+1:]))
		default:
			entries = append(entries, e.name+" "+e.kind().String())
		}
		if !isHardLink {
			firstNames[e.stamp.inode] = e.name
		}
		return nil
	}))
	return entries
}

// metadata describes the rights and times of a folder and all in it.
func metadata(t *testing.T, dir string) (entries []string) {
	t.Helper()
	check(t, walk(t.Context(), dir, func(e *entry) error {
		entries = append(entries, fmt.Sprint(e.name, e.rights, e.stamp.modified, e.device))
		return nil
	}))
	return entries
}

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	return info.Mode() &^ fs.ModeDir
}

func read(t *testing.T, dir string) *Tree {
	t.Helper()
	tree, err := Read(t.Context(), dir)
	check(t, err)
	return tree
}

func write(t *testing.T, tree *Tree, dest string, r Replacements) []string {
	t.Helper()
	lay(t, dest+"/")
	warnings, err := tree.Write(t.Context(), dest, r)
	check(t, err)
	return warnings
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("only root can make another user's files")
	}
}

// unprivileged runs work as a user who is not root, on a thread that ends with it.
func unprivileged(t *testing.T, work func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if os.Getuid() == 0 {
			// The library's calls would change every thread.
			_, _, _ = unix.RawSyscall(unix.SYS_SETGROUPS, 0, 0, 0)
			_, _, _ = unix.RawSyscall(unix.SYS_SETRESGID, nobody, nobody, nobody)
			_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, nobody, nobody, nobody)
		}
		if os.Getuid() == 0 {
			t.Error("cannot give up root")
			return
		}
		work()
	}()
	<-done
}

// acl encodes an access list with one named user, given the permissions of its five entries.
func acl(owner, user, group, mask, other byte) []byte {
	const unnamed = "\xff\xff\xff\xff"
	encoded := []byte{2, 0, 0, 0}
	for _, e := range []struct {
		tag, permissions byte
		id               string
	}{
		{1, owner, unnamed}, {2, user, "\x07\x00\x00\x00"},
		{4, group, unnamed}, {16, mask, unnamed}, {32, other, unnamed},
	} {
		encoded = append(append(encoded, e.tag, 0, e.permissions, 0), e.id...)
	}
	return encoded
}

func setAttribute(t *testing.T, path, name string, value []byte) {
	t.Helper()
	if err := unix.Setxattr(path, name, value, 0); err != nil {
		t.Skip("the file system takes no such attribute: ", err)
	}
}
