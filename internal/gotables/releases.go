package gotables

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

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

// identify finds the release that built a program, and refuses a kind of build that cannot be optimized.
func (m *Module) identify() error {
	img := m.img
	info := readBuildInfo(img)
	if info == nil {
		return errors.New("holds Go code but no build information, so its Go version is not known; give the file as go build wrote it")
	}
	for _, s := range info.Settings {
		if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
			return fmt.Errorf("was built by Go with -buildmode=%s; only exe and pie can be optimized", s.Value)
		}
	}
	if img.IsLibrary() {
		return errors.New("is a Go plugin or shared library; only Go executables can be optimized")
	}
	if img.Imports("runtime.addmoduledata") {
		return errors.New("was built by Go with -linkshared; build it without")
	}
	// A vendor's or an experiment's suffix may follow a release's number.
	known := releases()
	m.Version, m.Unchecked, m.release = info.GoVersion, true, known[len(known)-1]
	parts := regexp.MustCompile(`go1\.(\d+)`).FindStringSubmatch(m.Version)
	if parts == nil {
		return nil
	}
	minor, _ := strconv.Atoi(parts[1])
	if minor < 21 {
		return fmt.Errorf("was built by %q, whose runtime is too old; build it with Go 1.21 or later", m.Version)
	}
	if minor-21 < len(known) {
		m.release = known[minor-21]
		m.Unchecked = !regexp.MustCompile(`^go1\.\d+(\.\d+)?($|[ -])`).MatchString(m.Version)
	}
	return nil
}
