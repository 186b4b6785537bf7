package main

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"programs/check"
)

// From Go 1.24, SHA-256 is in a module that checksums its own code at start-up under GODEBUG=fips140=on.
func digest(unseen bool) {
	check.InCopy()
	check.Equal(fmt.Sprintf("%.8x", sha256.Sum256([]byte("abc"))), "ba7816bf8f01cfea")
	if unseen {
		check.Equal(fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Repeat("a", 1e6)))), "cdc76e5c9914fb92")
	}
	fmt.Println("FIPS mode:", inFIPSMode())
}
