// Package symbolize gives the function, file and line of an address, with the calls that were inlined there.
// It reads DWARF and symbol tables, and knows nothing of copies.
package symbolize

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Location is a place in a function's source. What is not known is empty or zero.
type Location struct {
	Function     string
	File         string
	Line, Column int
}

// demangledBits bounds a demangled name to 2^n bytes, since a short symbol can stand for an endless one.
const demangledBits = 14

// readable returns the name of a function as its source has it, without the suffix of a part or a clone.
func readable(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, "@")
	return demangle.Filter(symbol, demangle.NoClones, demangle.MaxLength(demangledBits))
}

func isMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}
