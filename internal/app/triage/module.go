package triage

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/record"
)

// A Module is a program or a library that takes some of the time. The root package describes its fields.
type Module struct {
	Path  string
	Share float64
	// Refusal reads as the rest of a sentence that starts with the path.
	Refusal     error
	ProcessedBy string
	HotBytes    uint64
	Skipped     map[string]float64
	LaidOut     bool
	Improvable  float64

	source
	// footprint is of the functions that may be copied.
	footprint footprint
}

// The optimizers whose marks are known.
const (
	ByBOLT   = "BOLT"
	ByTemper = "Temper"
)

// hotShare is the least share of the CPU time for which a module is worth the seconds that its survey may take.
const hotShare = 0.02

// examineHot has only one module in memory at a time.
func examineHot(ctx context.Context, seen *observation, progress pipeline.Progress) (hot []Module, _ error) {
	workers := parallel.NewBudget(0)
	for _, file := range seen.Census.Files {
		m := Module{Path: file.Path, Share: seen.Share(file.Samples), HotBytes: footprintOf(file.Offsets).hotBytes()}
		if m.Share < hotShare {
			break
		}
		progress.Of(filepath.Base(file.Path)).Start("reading")
		m.source, m.Refusal = seen.find(file)
		if m.Refusal == nil {
			m.Refusal = m.examine(ctx, workers, file)
			debug.FreeOSMemory()
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		m.Improvable = m.improvable(seen.Census.Samples)
		hot = append(hot, m)
	}
	return hot, nil
}

// examine fills in what the module's file shows. It returns the reason why Temper would not take it, if there is one.
func (m *Module) examine(ctx context.Context, workers *parallel.Budget, file record.CensusFile) (refusal error) {
	img, err := elfimage.Open(m.file)
	if err != nil {
		return whyUnread(err)
	}
	defer img.Close()
	m.ProcessedBy = processedBy(img)
	samples, err := byAddress(img, file.Offsets)
	if err != nil {
		return err
	}
	program, err := lift.Survey(ctx, workers, img)
	if err != nil {
		return err
	}
	opened := &pipeline.Module{GraphCache: lift.NewGraphCache(program), Path: m.Path}
	if _, err := pipeline.CheckGoRelease(opened, false); err != nil {
		return errors.Unwrap(err)
	}
	if _, err := pipeline.Choose(opened, pipeline.Selection{}); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), m.Path+" "))
	}

	m.Skipped = map[string]float64{}
	for addr, n := range samples {
		if reason := whySkipped(program, addr); reason != lift.Eligible {
			m.Skipped[string(reason)] += float64(n) / float64(file.Samples)
			delete(samples, addr)
		}
	}
	m.footprint = footprintOf(samples)
	jumpedTo, err := shareJumpedTo(ctx, program, samples)
	m.LaidOut = err == nil && jumpedTo <= mostJumpedToWithProfile
	return err
}

func whyUnread(err error) error {
	if e, ok := errors.AsType[*elfimage.FormatError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot be read: %w", err)
}

// processedBy knows BOLT's output by the sections for which BOLT refuses it as input, and by its note. All survive
// strip. The note can be turned off, and the others are missing if all the new code took the old code's place.
func processedBy(img *elfimage.Image) string {
	isBOLTs := func(s elfimage.Section) bool {
		return strings.HasPrefix(s.Name, ".bolt.org") || s.Name == ".bolt.text" || s.Name == ".note.bolt_info"
	}
	switch {
	case img.Section(origin.Section) != nil && img.Section(origin.CountersSection) == nil:
		return ByTemper
	case slices.ContainsFunc(img.Sections, isBOLTs):
		return ByBOLT
	}
	return ""
}

var errOtherFile = errors.New("is not the file that ran, since the command saw another at that path")

// byAddress turns samples by their place in the file into samples by address.
func byAddress(img *elfimage.Image, offsets map[uint64]uint64) (map[uint64]uint64, error) {
	samples := make(map[uint64]uint64, len(offsets))
	for offset, n := range offsets {
		i := slices.IndexFunc(img.Segments, func(s elf.Prog64) bool {
			isCode := elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0
			return isCode && offset-s.Off < s.Filesz
		})
		if i < 0 {
			return nil, errOtherFile
		}
		samples[img.Segments[i].Vaddr+offset-img.Segments[i].Off] += n
	}
	return samples, nil
}

func whySkipped(p *lift.Program, addr uint64) lift.Reason {
	if f := p.FunctionAt(addr); f != nil {
		return f.Skip
	}
	if s := p.Image.SectionAt(addr); s != nil && strings.HasPrefix(s.Name, ".plt") {
		return lift.LinkageTable
	}
	return lift.NoFrames
}

// File returns where the module was read, if it was.
func (m Module) File() string { return m.file }

// skippedShare is of the module's own time.
func (m Module) skippedShare() (sum float64) {
	for _, reason := range slices.Sorted(maps.Keys(m.Skipped)) {
		sum += m.Skipped[reason]
	}
	return sum
}
