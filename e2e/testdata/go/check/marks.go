package check

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// InCopy reports its return address, which the test wants to find in a copy. Call it before any pointer is
// stored: a write barrier that training never ran may stay behind, and keep the rest of the call there.
//
//go:noinline
func InCopy() {
	var pcs [1]uintptr
	runtime.Callers(2, pcs[:])
	frame, _ := runtime.CallersFrames(pcs[:]).Next()
	Mark("program", pcs[0], filepath.Base(frame.File)+":"+strconv.Itoa(frame.Line))
}

// Mark reports a pc in the form that the C programs' IN_COPY uses.
func Mark(module string, pc uintptr, site string) {
	fmt.Fprintf(os.Stderr, "in-copy %s %x %s\n", module, uint64(pc)-headerAddress(), site)
}

// fixedBase is where the linkers put a fixed-address program. The rewrite of a static one has a page below that.
// Only Go's own linker for AArch64 starts far lower.
const fixedBase = 0x400000

var headerAddress = sync.OnceValue(func() uint64 {
	executable, err := os.Executable()
	Must(err)
	mappings, err := os.ReadFile("/proc/self/maps")
	Must(err)
	for _, line := range strings.Split(string(mappings), "\n") {
		if strings.HasSuffix(line, " "+executable) {
			start, _, _ := strings.Cut(line, "-")
			address, err := strconv.ParseUint(start, 16, 64)
			Must(err)
			if address < fixedBase/2 {
				return address
			}
			return max(address, fixedBase)
		}
	}
	fail("the executable is not mapped")
	return 0
})
