package symbolize

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
)

// sections has the uncompressed content of DWARF sections, by their names without ".debug_".
type sections map[string][]byte

// readSections takes what names and lines need from an ELF file. The names of its sections end in suffix.
func readSections(file *elf.File, suffix string) (_ sections, err error) {
	found := sections{}
	for _, name := range []string{
		"abbrev", "addr", "info", "line", "line_str", "ranges", "rnglists", "str", "str_offsets",
	} {
		s := cmp.Or(file.Section(".debug_"+name+suffix), file.Section(".zdebug_"+name+suffix))
		if s == nil || s.Type == elf.SHT_NOBITS {
			continue
		}
		found[name], err = s.Data()
		if err != nil {
			return nil, fmt.Errorf("section %s: %w", s.Name, err)
		}
	}
	if index := file.Section(".debug_cu_index"); index != nil {
		found["cu_index"], err = index.Data()
	}
	return found, err
}

func (s sections) parse() (*dwarf.Data, error) {
	data, err := dwarf.New(s["abbrev"], nil, nil, s["info"], s["line"], nil, s["ranges"], s["str"])
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"addr", "line_str", "rnglists", "str_offsets"} {
		if err := data.AddSection(".debug_"+name, s[name]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// guard turns a panic into an error. It is deferred around debug/dwarf, which does not promise to survive damage.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
