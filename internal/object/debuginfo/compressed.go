package debuginfo

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// oldCompressedPrefix starts the names of sections that were compressed before ELF had a flag for that.
const oldCompressedPrefix = ".zdebug_"

// plainName returns the name that a section has when it is not compressed.
func plainName(s *elfimage.Section) string {
	if rest, isOld := strings.CutPrefix(s.Name, oldCompressedPrefix); isOld {
		return ".debug_" + rest
	}
	return s.Name
}

func isCompressed(s *elfimage.Section) bool {
	return elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, oldCompressedPrefix)
}

// readCompressionHeader returns what follows the header too.
func readCompressionHeader(s *elfimage.Section, content []byte) (header elf.Chdr64, rest []byte, err error) {
	if plainName(s) != s.Name {
		const magic = "ZLIB"
		size, err := binary.Decode(bytes.TrimPrefix(content, []byte(magic)), binary.BigEndian, &header.Size)
		header.Type = uint32(elf.COMPRESS_ZLIB)
		return header, content[min(len(magic)+size, len(content)):], err
	}
	size, err := binary.Decode(content, binary.LittleEndian, &header)
	return header, content[size:], err
}

// readSections returns the contents of a file's debug sections, expanded.
func readSections(img *elfimage.Image) (sections, error) {
	sections := sections{}
	var compressed []string
	var streams []wire.Stream
	room := maxExpansion*uint64(len(img.Data)) + slack
	for i := range img.Sections {
		section := &img.Sections[i]
		name := plainName(section)
		if !section.IsDebugInfo() || sections[name] != nil {
			continue
		}
		sections[name] = img.Content(section)
		if !isCompressed(section) {
			continue
		}
		header, data, err := readCompressionHeader(section, sections[name])
		if err != nil {
			return nil, fmt.Errorf("%s is too short to be compressed", name)
		}
		if header.Size > room {
			return nil, errExcessive()
		}
		room -= header.Size
		compressed = append(compressed, name)
		streams = append(streams, expansion(&header, data))
	}
	contents, err := wire.ReadAll(streams...)
	if err != nil {
		return nil, fmt.Errorf("a compressed section is damaged: %w", err)
	}
	for i, name := range compressed {
		if int64(len(contents[i])) != streams[i].Limit {
			return nil, fmt.Errorf("%s is shorter than its header says", name)
		}
		sections[name] = contents[i]
	}
	return sections, nil
}

func expansion(header *elf.Chdr64, data []byte) wire.Stream {
	kind := elf.CompressionType(header.Type)
	if kind == elf.COMPRESS_ZSTD {
		return wire.Zstandard(data, int64(header.Size))
	}
	return wire.Stream{Limit: int64(header.Size), Open: func() (io.ReadCloser, error) {
		if kind != elf.COMPRESS_ZLIB {
			return nil, fmt.Errorf("its compression, %v, is not known", kind)
		}
		return zlib.NewReader(bytes.NewReader(data))
	}}
}

// compressAll returns the sections compressed. Each is one worker's job, and the compressor starts no goroutines.
func compressAll(
	ctx context.Context, workers *parallel.Budget, sections map[string][]byte,
) (map[string][]byte, error) {
	// The largest start first, so that no worker is left with one of them at the end.
	names := slices.Sorted(maps.Keys(sections))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(sections[b]), len(sections[a])) })
	contents := make([][]byte, len(names))
	err := workers.Each(ctx, len(names), func() func(int) error {
		return func(i int) (err error) {
			contents[i], err = compress(sections[names[i]])
			return err
		}
	})
	if err != nil {
		return nil, err
	}
	compressed := map[string][]byte{}
	for i, name := range names {
		compressed[name] = contents[i]
	}
	return compressed, nil
}

func compress(data []byte) ([]byte, error) {
	var out bytes.Buffer
	header := elf.Chdr64{Type: uint32(elf.COMPRESS_ZLIB), Size: uint64(len(data)), Addralign: 1}
	err := binary.Write(&out, binary.LittleEndian, header)
	if err != nil {
		return nil, err
	}
	z := zlib.NewWriter(&out)
	_, err = z.Write(data)
	err = errors.Join(err, z.Close())
	return out.Bytes(), err
}
