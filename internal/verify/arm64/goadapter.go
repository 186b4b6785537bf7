package arm64

import "github.com/temper-opt/temper/internal/object/gotables"

// ReadGoAdapter knows no adapter, so a file that has one fails.
func (*rules) ReadGoAdapter([]byte, uint64, *gotables.Module, gotables.Lookup) (size uint64, ok bool) {
	return 0, false
}
