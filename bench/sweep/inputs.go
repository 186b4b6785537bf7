package main

import (
	"embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/stress"
)

//go:embed scripts
var scripts embed.FS

// writeInputs makes dir anew, with the files that the trials name. "elf" is a copy of the given program.
func writeInputs(dir, program string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, scripts); err != nil {
		return err
	}
	lines := randomLines()
	edited := slices.Clone(lines)
	for i := 0; i < len(edited); i += 37 {
		edited[i] = strings.ToUpper(edited[i])
	}
	write := func(name string, lines []string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "")), 0o644)
	}
	return errors.Join(
		write("text", lines),
		write("edited", edited),
		write("sorted", slices.Sorted(slices.Values(lines))),
		stress.CopyProgram(program, filepath.Join(dir, "elf")),
	)
}

// randomLines returns the same lines every time, each with a word, a number, a word and a fraction.
func randomLines() []string {
	random := rand.New(rand.NewPCG(1, 2))
	const vocabulary = "anneal billet bloom crucible flux forge ingot kiln ore quench " +
		"slag smelt weld acier trempé größe"
	words := strings.Fields(vocabulary)
	word := func() string { return words[random.IntN(len(words))] }
	lines := make([]string, 4000)
	for i := range lines {
		lines[i] = fmt.Sprintf("%s %d %s\t%.3f\n", word(), random.IntN(100000), word(), random.NormFloat64())
	}
	return lines
}
