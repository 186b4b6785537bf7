package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// A build is a way to link a shape.
type build struct {
	name  string
	flags []string
}

func builds() []build {
	return []build{{"pie", []string{"-pie"}}, {"fixed", []string{"-no-pie"}}, {"dwarf", []string{"-pie", "-g"}}}
}

const mainSource = `#include <stdio.h>
unsigned work(unsigned);
int main(void) { printf("%u\n", work(1)); }
`

// makeProgram writes the files "program", "samples" and "few-samples" in dir.
func makeProgram(ctx context.Context, dir string, s shape, b build, n int) error {
	a := assembly{fixed: slices.Contains(b.flags, "-no-pie"), random: rand.New(rand.NewPCG(1, 2))}
	s.write(&a, n)
	a.add(`.section .note.GNU-stack, "", @progbits`)
	for name, text := range map[string]string{"shape.s": a.String(), "main.c": mainSource} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	command := append([]string{"gcc", "-O1", "-fexceptions", "main.c", "shape.s", "-o", "program"}, b.flags...)
	if _, err := harness.Execute(ctx, dir, command...); err != nil {
		return err
	}
	return writeSamples(dir, a.random)
}

// writeSamples makes up a timer's samples on a third of the instructions, in BOLT's pre-aggregated format.
// Unlike a recording they are the same on every machine, and they contradict each other more.
// The few samples are all at the start of work, so that the rest has to be guessed.
func writeSamples(dir string, random *rand.Rand) error {
	img, err := elfimage.Open(filepath.Join(dir, "program"))
	if err != nil {
		return err
	}
	defer img.Close()
	var samples bytes.Buffer
	var in decode.Inst
	text := img.Section(".text")
	code := img.Content(text)
	for at := 0; in.Decode(img.Arch, code[at:]); at += int(in.Len) {
		if random.IntN(3) == 0 {
			fmt.Fprintf(&samples, "S %x %d\n", text.Addr+uint64(at), 1+random.IntN(20))
		}
	}
	work := img.Symbols[slices.IndexFunc(img.Symbols, func(s elfimage.Symbol) bool { return s.Name == "work" })]
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "samples"), samples.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "few-samples"), fmt.Appendf(nil, "S %x 100\n", work.Value), 0o600),
	)
}
