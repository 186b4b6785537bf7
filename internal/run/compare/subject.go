package compare

import (
	"context"
	"fmt"
	"os"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
)

// A Subject is the versions that are compared, of one program or of a whole application. Version 0 is the baseline.
type Subject interface {
	// Names has what messages call each version.
	Names() []string
	// Switch puts a version in place, and returns the shell that runs commands on it.
	Switch(context.Context, launch.Version) (*launch.Shell, error)
	// CheckUsed calls run, and fails if it is certain that no command used the version in place.
	CheckUsed(run func() error) error
	// Emulated returns the architecture of the code under test if that is foreign, and otherwise nil. It is asked after
	// the baseline's first turn.
	Emulated() *isa.Arch
}

// program is the versions of one file.
type program struct {
	launch.Program
	standIn *launch.StandIn
	// files has what messages call each version, and originals where it was read.
	files, originals []string
}

// stageProgram copies the baseline too, since a file's speed depends on how it was written.
func stageProgram(p launch.Program) (*program, error) {
	f, err := os.Open(p.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	standIn, err := launch.Stage(p, f)
	return &program{p, standIn, []string{p.Path}, []string{p.Path}}, err
}

// add adds the file at path. Those may read the version who may read the file at model.
func (p *program) add(path, model string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	p.files = append(p.files, path)
	p.originals = append(p.originals, path)
	_, err = p.standIn.Add(f, model)
	return err
}

func (p *program) Names() []string { return p.files }

func (p *program) Emulated() *isa.Arch {
	for _, file := range p.originals {
		if arch := foreign.ArchOfFile(file); arch != nil {
			return arch
		}
	}
	return nil
}

func (p *program) Switch(_ context.Context, v launch.Version) (*launch.Shell, error) {
	return &p.standIn.Shell, p.standIn.Switch(v)
}

func (p *program) CheckUsed(run func() error) error {
	unused, err := p.standIn.Unused(run)
	switch {
	case !unused:
		return err
	case p.Soname != "":
		const format = "no command loaded %s through LD_LIBRARY_PATH; a full path or a DT_RPATH overrides it"
		return fmt.Errorf(format, p.Soname)
	}
	return fmt.Errorf("no command ran the copy of %s; write {} where the program belongs", p.Path)
}
