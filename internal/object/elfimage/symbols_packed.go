package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/ulikunitz/xz"
)

// PackedSection is where Fedora and its relatives keep the local symbols of a stripped file, as a small ELF file that
// is compressed with xz. gdb's manual calls it MiniDebugInfo.
const PackedSection = ".gnu_debugdata"

// packingWindow is how far back the compressor looks. Names repeat those of their neighbours.
const packingWindow = 256 << 10

// PackedSymbols returns the symbols in [PackedSection], with the indexes of this file's sections. An error reads as the
// rest of a sentence that starts with the section's name.
func (img *Image) PackedSymbols() ([]Symbol, error) {
	packed := img.Content(img.Section(PackedSection))
	if packed == nil {
		return nil, nil
	}
	data, err := unpack(packed, maxNameCover*len(img.Data)+slack)
	if err != nil {
		return nil, err
	}
	file, err := ParseDebug(data)
	if err != nil {
		return nil, fmt.Errorf("holds a file that %w", err)
	}
	return img.placed(file.Symbols), nil
}

func unpack(packed []byte, limit int) (data []byte, err error) {
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot be decompressed: %w", err)
	case len(data) > limit:
		return nil, fmt.Errorf("expands to more than %d times the file's size", maxNameCover)
	}
	return data, nil
}

// packSymbols returns the content of [PackedSection] for a file whose loaded sections come first.
func packSymbols(header elf.Header64, sections []plannedSection, table symbolTable) ([]byte, error) {
	outline := make([]plannedSection, 1, len(sections))
	for _, s := range sections {
		if s.Loaded() {
			empty := elf.Section64{
				Type: uint32(elf.SHT_NOBITS), Flags: s.Flags &^ uint64(elf.SHF_INFO_LINK|elf.SHF_LINK_ORDER),
				Addr: s.Addr, Off: headerSize, Size: s.Size, Addralign: s.Addralign,
			}
			outline = append(outline, plannedSection{Section: Section{empty, s.Name}})
		}
	}
	file, err := encodeUnloaded(header, appendSectionNames(appendSymbolSections(outline, table)))
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer, err := xz.WriterConfig{DictCap: packingWindow}.NewWriter(&packed)
	if err != nil {
		return nil, err
	}
	if _, err := writer.Write(file); err != nil {
		return nil, err
	}
	err = writer.Close()
	return packed.Bytes(), err
}

// encodeUnloaded returns a file without segments. The last section holds the names of all.
func encodeUnloaded(header elf.Header64, sections []plannedSection) ([]byte, error) {
	header.Phoff, header.Phnum = 0, 0
	header.Shoff = AlignUp(placeUnloaded(sections, freeSpace{end: headerSize}), 8)
	header.Shnum = uint16(len(sections))
	header.Shstrndx = header.Shnum - 1
	file, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		return nil, err
	}
	file = slices.Concat(file, make([]byte, header.Shoff-headerSize))
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections {
		copy(file[s.Off:], s.data)
		headers[i] = s.Section64
	}
	return binary.Append(file, binary.LittleEndian, headers)
}
