package gotables

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"runtime/debug"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The header of the build information. Up to Go 1.17 it ends in pointers to two strings: the version and the
// description of the modules. In later releases the strings follow it, each after its length.
const (
	buildInfoMagic      = "\xff Go buildinf:"
	buildInfoFlags      = 15
	buildInfoPointers   = 16
	buildInfoHeaderSize = 32
	buildInfoAlignment  = 16
	stringsFollow       = 2 // a flag
)

// readBuildInfo returns what go version -m prints, or nil. Package debug/buildinfo cannot serve: it takes an
// address to lie in the first segment of any type that seems to hold it, and patchelf leaves empty ones that do.
func readBuildInfo(img *elfimage.Image) *debug.BuildInfo {
	addr, found := findBuildInfo(img)
	if !found {
		return nil
	}
	var version, modules string
	if header := img.From(addr); header[buildInfoFlags]&stringsFollow != 0 {
		var rest []byte
		version, rest = cutString(header[buildInfoHeaderSize:])
		modules, _ = cutString(rest)
	} else {
		version = stringBehind(img, addr+buildInfoPointers)
		modules = stringBehind(img, addr+buildInfoPointers+wordSize)
	}
	const markerSize = 16 // the go command puts one at each end; other build systems may give no description
	description := ""
	if len(modules) > 2*markerSize && modules[len(modules)-markerSize-1] == '\n' {
		description = modules[markerSize : len(modules)-markerSize]
	}
	info, err := debug.ParseBuildInfo(description)
	if err != nil || version == "" {
		return nil
	}
	info.GoVersion = version
	return info
}

// inferBuildInfo serves a program whose build information was removed, as esbuild's is. The runtime keeps the version
// in a string variable of its own. The result is nil unless just one variable looks like that.
func inferBuildInfo(img *elfimage.Image) *debug.BuildInfo {
	// Nothing would tell an executable from a C program that was linked with a Go archive, and has C's start-up code.
	data := img.Section(".data")
	if data == nil || img.Section(".init_array") != nil {
		return nil
	}
	const longest = 100
	looksLikeVersion := regexp.MustCompile(`^(devel )?go1\.\d+(\.\d|rc\d|beta\d|-)`)
	version := ""
	for addr := data.Addr + -data.Addr%wordSize; data.InFile() && data.Contains(addr); addr += wordSize {
		text := bytesOfString(img, addr)
		if len(text) > longest || !looksLikeVersion.Match(text) {
			continue
		}
		if version != "" && version != string(text) {
			return nil
		}
		version = string(text)
	}
	if version == "" {
		return nil
	}
	return &debug.BuildInfo{GoVersion: version}
}

// findBuildInfo looks in the linker's section for it, or in all writable sections if a linker script merged that away.
func findBuildInfo(img *elfimage.Image) (addr uint64, found bool) {
	own := img.Section(".go.buildinfo")
	for i := range img.Sections {
		s := &img.Sections[i]
		mayHold := s == own || own == nil && isWritable(s)
		if !s.Loaded() || !mayHold {
			continue
		}
		data := img.Content(s)
		for at := -s.Addr % buildInfoAlignment; at < uint64(len(data)); at += buildInfoAlignment {
			if bytes.HasPrefix(data[at:], []byte(buildInfoMagic)) {
				return s.Addr + at, len(img.From(s.Addr+at)) >= buildInfoHeaderSize
			}
		}
	}
	return 0, false
}

// cutString reads a string that follows its length. It is empty if it does not fit.
func cutString(data []byte) (s string, rest []byte) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return "", nil
	}
	return string(data[size:][:length]), data[size:][length:]
}

// stringBehind reads the string variable that the word at addr points to. It is empty if it does not fit.
func stringBehind(img *elfimage.Image, addr uint64) string {
	variable, _ := img.Pointer(addr)
	return string(bytesOfString(img, variable))
}

func bytesOfString(img *elfimage.Image, variable uint64) []byte {
	start, _ := img.Pointer(variable)
	header, data := img.From(variable), img.From(start)
	if len(header) < 2*wordSize || word(header, 1) > uint64(len(data)) {
		return nil
	}
	return data[:word(header, 1)]
}
