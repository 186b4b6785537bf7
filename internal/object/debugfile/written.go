package debugfile

import (
	"debug/elf"
	"fmt"
	"os"
	"syscall"

	"github.com/temper-opt/temper/internal/object/origin"
)

// NameAfter returns a name or path for a program's new debug file. Each further attempt gives another.
func NameAfter(program string, attempt int) string {
	if attempt == 0 {
		return program + ".debug"
	}
	return fmt.Sprintf("%s.%d.debug", program, attempt+1)
}

// Kind says what sort of ELF file one is, as far as debug files go.
type Kind int

// The kinds.
const (
	// Other is a program, or a file that is damaged, missing or not ELF.
	Other Kind = iota
	// Foreign is a separate debug file that another tool wrote.
	Foreign
	// Own is a separate debug file that Temper wrote.
	Own
)

// Inspect returns the kind of the file at path, and its build id if it has one. It reads little more than the headers.
func Inspect(path string) (kind Kind, id []byte) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Other, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Other, nil
	}
	defer file.Close() //nolint:errcheck // only read
	headers, err := elf.NewFile(file)
	if err != nil {
		return Other, nil
	}
	return kindOf(headers), buildIDIn(headers)
}

func kindOf(headers *elf.File) Kind {
	isHollow := func(name string) bool {
		s := headers.Section(name)
		return s != nil && s.Type == elf.SHT_NOBITS
	}
	switch {
	case isHollow(origin.Section):
		return Own
	case isHollow(".text"):
		return Foreign
	}
	return Other
}

func buildIDIn(headers *elf.File) []byte {
	const largestNotes = 1 << 16
	for _, s := range headers.Sections {
		if s.Type != elf.SHT_NOTE || s.Size > largestNotes {
			continue
		}
		notes, _ := s.Data() // a section that cannot be read has no id
		if id := buildIDAmong(notes); id != nil {
			return id
		}
	}
	return nil
}
