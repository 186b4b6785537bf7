package main

// #include "native.h"
import "C"

import (
	"fmt"
	"runtime"

	"programs/check"
)

// Copying Go code stretches the range of pcs that the runtime takes for Go's, perhaps over C code, old or copied.
// The runtime asks the symbolizer only about pcs for which it has no function.
func lookUpCAddresses() {
	for _, site := range C.sites {
		name := C.GoString(site.function)
		check.Mark("c", uintptr(site.pc), name)
		for _, pc := range []uintptr{uintptr(site.entry), uintptr(site.pc)} {
			function := runtime.FuncForPC(pc)
			fmt.Printf("FuncForPC in %s: nil %t, name %q\n", name, function == nil, function.Name())
			check.Show(check.Frames([]uintptr{pc + 1}), name)
		}
	}
}
