package bolt

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// ErrMixedFdata says that no one fdata file can hold the sum.
var ErrMixedFdata = errors.New("holds another kind of profile than the files before it")

// FdataSum adds up fdata line by line. Unlike a recording, it keeps what only BOLT has a use for:
// mispredictions, accesses to memory and the names of libraries.
type FdataSum struct {
	lines, accesses map[string]lineCounts // by the text of their places
	events          eventSet
	hasSamples      bool // and not branches
	files, bolted   int
}

type lineCounts struct{ mispredicted, count uint64 }

// NewFdataSum returns the sum of no files.
func NewFdataSum() *FdataSum {
	return &FdataSum{lines: map[string]lineCounts{}, accesses: map[string]lineCounts{}, events: eventSet{}}
}

// Add adds a file. After an error the sum is of no use.
func (s *FdataSum) Add(r io.Reader) error {
	checker, bolted := newFdataReader(), false
	err := eachRecord(r, func(fields []string) error {
		if err := checker.take(fields); err != nil {
			return err
		}
		switch fields[0] {
		case boltedHeader:
			bolted = true
		case samplesHeader:
			s.events.add(fields[1:]...)
		case "3", "4", "5":
			return addLine(s.accesses, fields[:6], "0", fields[6])
		default:
			if len(s.lines) > 0 && s.hasSamples != checker.hasSamples {
				return ErrMixedFdata
			}
			s.hasSamples = checker.hasSamples
			if s.hasSamples {
				return addLine(s.lines, fields[:3], "0", fields[3])
			}
			return addLine(s.lines, fields[:6], fields[6], fields[7])
		}
		return nil
	})
	if len(s.lines) == 0 {
		s.hasSamples = checker.hasSamples
	}
	s.files++
	if bolted {
		s.bolted++
	}
	return err
}

func addLine(to map[string]lineCounts, places []string, mispredicted, count string) error {
	wrong, wrongErr := parseCount(mispredicted)
	n, err := parseCount(count)
	key := strings.Join(places, " ")
	to[key] = lineCounts{profile.Plus(to[key].mispredicted, wrong), profile.Plus(to[key].count, n)}
	return errors.Join(wrongErr, err)
}

// Write writes the sum, whose text does not depend on the order of the files.
func (s *FdataSum) Write(w io.Writer) error {
	var headers []string // in the one order that llvm-bolt takes
	if s.hasSamples {
		headers = append(headers, strings.Join(append([]string{samplesHeader}, s.events.sorted()...), " "))
	}
	if s.bolted == s.files {
		headers = append(headers, boltedHeader)
	}
	out := bufio.NewWriter(w) // which keeps the first error for Flush
	for _, header := range headers {
		_, _ = fmt.Fprintln(out, header)
	}
	writeLines(out, s.lines, !s.hasSamples)
	writeLines(out, s.accesses, false)
	return out.Flush()
}

func writeLines(out *bufio.Writer, lines map[string]lineCounts, areBranches bool) {
	for _, places := range slices.Sorted(maps.Keys(lines)) {
		mispredicted, count := min(lines[places].mispredicted, math.MaxInt64), min(lines[places].count, math.MaxInt64)
		if areBranches {
			_, _ = fmt.Fprintln(out, places, mispredicted, count)
		} else {
			_, _ = fmt.Fprintln(out, places, count)
		}
	}
}
