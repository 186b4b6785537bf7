package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/bench/internal/harness"
)

//go:embed plugin/count.c
var pluginSource []byte

// emulator is the dynamically linked one, since the static one cannot load a plugin.
const emulator = "qemu-aarch64"

func buildPlugin(ctx context.Context, dir string) (path string, err error) {
	if err := os.WriteFile(filepath.Join(dir, "count.c"), pluginSource, 0o644); err != nil {
		return "", err
	}
	_, err = harness.Execute(ctx, dir, "gcc", "-O2", "-shared", "-fPIC", "count.c", "-o", "count.so")
	return filepath.Join(dir, "count.so"), err
}

// figures say what the code of one file did in a run.
type figures struct {
	instructions uint64
	// taken counts the jumps of every kind that were taken, apart from calls and returns.
	taken           uint64
	callsAndReturns uint64
	// lines is how many cache lines hold code that ran. busyLines is the fewest that hold 99% of what ran.
	lines, busyLines uint64
}

// A piece is straight code, as the plugin reports it.
type piece struct {
	start, length uint64
	last          uint32
	runs, leaps   uint64
}

func readTrace(path string) (f figures, err error) {
	const instructionSize, lineSize = 4, 64
	file, err := os.Open(path)
	if err != nil {
		return f, err
	}
	defer file.Close() //nolint:errcheck // only read
	byLine := map[uint64]uint64{}
	for text := bufio.NewReader(file); ; {
		var p piece
		_, err := fmt.Fscanln(text, &p.start, &p.length, &p.last, &p.runs, &p.leaps)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return f, fmt.Errorf("%s: %w", path, err)
		}
		f.add(p)
		for i := uint64(0); i < p.length && p.runs > 0; i++ {
			byLine[(p.start+i*instructionSize)/lineSize] += p.runs
		}
	}
	if f.instructions == 0 {
		return f, fmt.Errorf("%s: none of the file's code ran", path)
	}
	f.lines, f.busyLines = uint64(len(byLine)), fewestThatHold(byLine, f.instructions-f.instructions/100)
	return f, nil
}

// add knows the branches by their encodings, so that the figures rely on nothing of Temper's.
func (f *figures) add(p piece) {
	is := func(mask, value uint32) bool { return p.last&mask == value }
	f.instructions += p.runs * p.length
	switch {
	case is(0xfc000000, 0x14000000), is(0xfee00000, 0xd6000000): // b, br
		f.taken += p.runs
	case is(0xff000000, 0x54000000), is(0x7c000000, 0x34000000): // b.cond, cbz, tbz
		f.taken += p.leaps
	case is(0xfc000000, 0x94000000), is(0xfe000000, 0xd6000000): // bl, blr, ret
		f.callsAndReturns += p.runs
	}
}

func fewestThatHold(counts map[uint64]uint64, wanted uint64) (n uint64) {
	var held uint64
	for _, count := range slices.Backward(slices.Sorted(maps.Values(counts))) {
		if held >= wanted {
			break
		}
		held, n = held+count, n+1
	}
	return n
}
