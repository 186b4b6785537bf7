package temper

import (
	"fmt"

	"github.com/temper-opt/temper/internal/present/backtrace"
)

// AddressOptions configures [OriginalAddresses].
type AddressOptions struct {
	// Return says that the addresses are those that calls return to, as from runtime.Callers.
	// Each result then lies inside the original's call, where a symbolizer finds the call's line.
	Return bool
}

// OriginalAddresses returns what each address of output, a file that Temper wrote, stands for in its original.
// Both are addresses as linked. One in the old code or data stands for itself. The file may be stripped.
func OriginalAddresses(output string, addresses []uint64, opts AddressOptions) ([]uint64, error) {
	program, err := backtrace.Open(output)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	originals := make([]uint64, len(addresses))
	for i, addr := range addresses {
		old, err := program.Origin(addr, opts.Return)
		if err != nil {
			return nil, fmt.Errorf("%#x %w", addr, err)
		}
		originals[i] = old.Addr
	}
	return originals, nil
}
