package gotables

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"regexp"

	"github.com/temper-opt/temper/internal/elfimage"
)

// release holds what differs between versions of the Go runtime. All that is not here is the same in them all.
type release struct {
	name      string
	wrapperID uint8 // abi.FuncIDWrapper
	// textSections is the index of the word of runtime.moduledata that starts textsectmap. itablinks follows at a fixed distance.
	textSections Field
	// checksTextStart says that the runtime compares the table's header with its own idea of where the text starts.
	checksTextStart bool
	// holdsFuncData says that go:func.* and findfunctab lie within the table, whose end the module records.
	holdsFuncData bool
}

// releases returns the versions whose source this package has been checked against.
func releases() []release {
	return []release{
		{name: "1.21", wrapperID: 21, textSections: 41, checksTextStart: true},
		{name: "1.22", wrapperID: 22, textSections: 41, checksTextStart: true},
		{name: "1.23", wrapperID: 22, textSections: 41, checksTextStart: true},
		{name: "1.24", wrapperID: 22, textSections: 41, checksTextStart: true},
		{name: "1.25", wrapperID: 23, textSections: 41, checksTextStart: true},
		{name: "1.26", wrapperID: 23, textSections: 42, holdsFuncData: true},
	}
}

func holdsGo(img *elfimage.Image) bool {
	for _, name := range []string{".go.buildinfo", ".note.go.buildid", Section, ".data.rel.ro" + Section} {
		if img.Section(name) != nil {
			return true
		}
	}
	return false
}

// identify returns the release that built a program, and refuses a build that is not known.
func identify(img *elfimage.Image) (release, error) {
	info, err := buildinfo.Read(bytes.NewReader(img.Data))
	if err != nil {
		return release{}, errors.New("holds Go code but no build information, so its Go version is not known; give the file as go build wrote it")
	}
	for _, s := range info.Settings {
		if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
			return release{}, fmt.Errorf("was built by Go with -buildmode=%s; only exe and pie can be optimized", s.Value)
		}
	}
	if img.IsLibrary() {
		return release{}, errors.New("is a Go plugin or shared library; only Go executables can be optimized")
	}
	if img.Imports("runtime.addmoduledata") {
		return release{}, errors.New("was built by Go with -linkshared; build it without")
	}
	// A vendor's or an experiment's suffix may follow. Betas, candidates and development builds do not match.
	known, version := releases(), regexp.MustCompile(`^go(1\.\d+)(\.\d+)?($|[ -])`).FindStringSubmatch(info.GoVersion)
	for _, r := range known {
		if version != nil && version[1] == r.name {
			return r, nil
		}
	}
	return release{}, fmt.Errorf("was built by %q, whose runtime Temper does not know; build it with a release from Go %s to %s",
		info.GoVersion, known[0].name, known[len(known)-1].name)
}
