package locate

import "github.com/temper-opt/temper/internal/object/elfimage"

// AddressOfOffset returns the address of the byte of code at a file offset, or Elsewhere.
func AddressOfOffset(img *elfimage.Image, offset uint64) uint64 { return inCode(img, offset, true) }
