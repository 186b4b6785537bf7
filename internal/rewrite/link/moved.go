package link

import (
	"path/filepath"

	"github.com/temper-opt/temper/internal/object/debuginfo"
)

// moved says what became of the code that the DWARF describes.
func (s dwarfSource) moved() debuginfo.Rewrite {
	return debuginfo.Rewrite{
		Original: s.program.Image, Debug: s.holder, Go: s.program.Go, Code: s.program,
		Origins: s.description.origins, Patches: s.patches, Spare: s.description.spare, Closers: s.description.closers,
		// A counting copy has all the code twice, in small pieces, and is seldom debugged.
		NamesOnly: s.isCounting,
		Locate:    s.Program.Resolve, Name: filepath.Base(s.Program.Path),
	}
}
