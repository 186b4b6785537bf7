// Package check lets a test program judge its own results and report where it is running.
package check

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// That ends the program unless a claim holds. It does not panic, since the caller may be recovering.
func That(holds bool, claim string) {
	if !holds {
		fail("it is false that " + claim)
	}
}

// Equal ends the program unless got is want.
func Equal[T comparable](got, want T) {
	if got != want {
		fail(fmt.Sprintf("got %v, want %v", got, want))
	}
}

// Must ends the program if there is an error.
func Must(err error) {
	if err != nil {
		fail(err.Error())
	}
}

func fail(message string) {
	_, file, line, _ := runtime.Caller(2)
	fmt.Fprintf(os.Stderr, "%s:%d: %s\n", filepath.Base(file), line, message)
	os.Exit(1)
}
