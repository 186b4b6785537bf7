// Edit prints SQLite's amalgamation with the small changes of some weeks' work. The results of queries stay the same,
// and so do the changes from run to run.
//
//	edit AMALGAMATION PROGRAM
//
// PROGRAM is a build of the amalgamation. Its symbols tell which functions are compiled in.
package main

import (
	"debug/elf"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: edit AMALGAMATION PROGRAM")
	}
	edited, err := edit(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(edited)
}

func edit(amalgamation, program string) (string, error) {
	source, err := os.ReadFile(amalgamation)
	if err != nil {
		return "", err
	}
	compiled, err := functionNames(program)
	if err != nil {
		return "", err
	}
	lines := strings.Split(string(source), "\n")
	if err := addStatements(lines, compiled, rand.New(rand.NewPCG(1, 1))); err != nil {
		return "", err
	}
	return substitute(declarations + strings.Join(lines, "\n"))
}

// functionNames returns a program's functions in alphabetical order.
func functionNames(path string) ([]string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.Symbols()
	var names []string
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
