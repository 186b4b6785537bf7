package link

import (
	"path/filepath"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// moved says what became of the code that the DWARF in a file describes.
func (d *description) moved(program *lift.Program, debug *elfimage.Image, patches []uint64) debuginfo.Rewrite {
	at := debugfile.Locator{}
	return debuginfo.Rewrite{
		Original: program.Image, Debug: debug, Go: program.Go, Code: program, Origins: d.origins, Patches: patches,
		Locate: at.Resolve, Name: filepath.Base(at.Path),
	}
}
