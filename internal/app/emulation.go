package app

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
)

// A sampler sees only the emulator that runs a foreign module. So each such module that the first run opens is counted
// in the second. If any of them then turns out to have run, the counts alone say which modules are hot.

// foreignModules returns those that this machine's processor cannot run.
func foreignModules(a application) []module {
	return slices.DeleteFunc(a.modules(), func(m module) bool { return foreign.ArchOfFile(m.file) == nil })
}

// openedDuring calls run, and returns those of the modules on stage that a process may have opened meanwhile.
func (s *stage) openedDuring(modules []module, run func() error) ([]module, error) {
	if len(modules) == 0 {
		return nil, run()
	}
	var paths []string
	for _, m := range modules {
		for _, name := range m.names {
			paths = append(paths, filepath.Join(s.place, name))
		}
	}
	unopened, err := launch.Unopened(paths, run)
	wasOpened := func(name string) bool { return !slices.Contains(unopened, filepath.Join(s.place, name)) }
	var opened []module
	for _, m := range modules {
		if i := slices.IndexFunc(m.names, wasOpened); i >= 0 {
			opened = append(opened, m.shownAs(m.names[i]))
		}
	}
	return opened, err
}

// addOpened notes foreign modules that the commands opened.
func (r *run) addOpened(modules []module) {
	for _, m := range modules {
		if r.seen.of(m) == nil {
			r.seen = append(r.seen, &candidate{sighting: sighting{module: m}})
		}
		r.seen.of(m).isForeign = true
	}
}

// wasEmulated reports whether the counts show that a foreign module ran.
func (cs candidates) wasEmulated() bool {
	return slices.ContainsFunc(cs, func(c *candidate) bool {
		return c.isForeign && c.counted != nil && c.counted.executed > 0
	})
}

// dropSamples forgets what was sampled in a run through an emulator. Of the hot candidates, it returns those that do
// not owe their place to samples alone, as the emulator does.
func (r *run) dropSamples(hot candidates) candidates {
	r.total, r.isEmulated = 0, true
	for _, c := range r.seen {
		c.samples, c.offsets, c.share = 0, nil, 0
	}
	return slices.DeleteFunc(hot, func(c *candidate) bool { return c.counted == nil && !c.isForeign && !c.chosen })
}

// userShare returns the share of the time that samples or counts stand for.
func (r *run) userShare() float64 {
	if r.isEmulated {
		return 1
	}
	return pipeline.UserShare(r.Turn)
}

// foreignArchOf returns the architecture of an image, or of any of a folder's modules, if that is foreign.
func foreignArchOf(a application) *isa.Arch {
	if u, isImage := a.(*unpacked); isImage {
		return foreign.Arch(u.Arch())
	}
	if modules := foreignModules(a); len(modules) > 0 {
		return foreign.ArchOfFile(modules[0].file)
	}
	return nil
}

// explainForeign adds to the error of a command that failed for want of an emulator.
func explainForeign(err error, a application) error {
	if err == nil || is[*SecondRunError](err) {
		return err
	}
	arch := foreignArchOf(a)
	err = foreign.Explain(err, arch)
	u, isImage := a.(*unpacked)
	if !isImage || arch == nil {
		return err
	}
	// An emulator that the command names is given a script of the host's, and fails in its own way.
	if !is[*foreign.NoEmulatorError](err) && len(u.emulator) == 0 && namesEmulator(err) {
		err = &foreign.NoEmulatorError{Err: err, Arch: arch}
	}
	if e, ok := errors.AsType[*foreign.NoEmulatorError](err); ok {
		e.InImage, e.Named = true, len(u.emulator) > 0
	}
	return err
}

// namesEmulator reports whether the error is that of a command that names one.
func namesEmulator(err error) bool {
	if e, ok := errors.AsType[*pipeline.TrainingError](err); ok {
		return foreign.NamesEmulator(e.Command)
	}
	e, ok := errors.AsType[*workload.StepError](err)
	return ok && foreign.NamesEmulator(e.Command)
}

func haveSameContent(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || !infoB.Mode().IsRegular() || infoA.Size() != infoB.Size() {
		return false
	}
	contentA, errA := os.ReadFile(a)
	contentB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(contentA, contentB)
}
