package link

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// moved says what became of the code that the DWARF in a file describes.
func (d *description) moved(program *lift.Program, debug *elfimage.Image, patches []uint64) debuginfo.Rewrite {
	return debuginfo.Rewrite{
		Original: program.Image, Debug: debug, Go: program.Go,
		Origins: d.origins, Patches: patches, EntryBefore: program.EntryBefore,
	}
}
