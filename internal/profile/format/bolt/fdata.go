package bolt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

const (
	samplesHeader = "no_lbr"
	// boltedHeader needs no action: the places after it have been mapped back to the original program.
	boltedHeader = "boltedcollection"
)

// MatchesFdata reports whether a file that starts with head is fdata.
func MatchesFdata(head []byte) bool {
	fields := firstRecord(head)
	if len(fields) > 0 && (fields[0] == samplesHeader || fields[0] == boltedHeader) {
		return true
	}
	if len(fields) < 4 || len(fields[0]) != 1 || fields[0] < "0" || fields[0] > "5" {
		return false
	}
	_, err := parseHex(fields[2])
	return err == nil
}

// ReadFdata returns one module, whose places are in symbols.
func ReadFdata(r io.Reader) (*profile.Recording, error) {
	f := newFdataReader()
	if err := eachRecord(r, f.take); err != nil {
		return nil, err
	}
	return &profile.Recording{
		Samples:  f.samples,
		Branches: f.branches,
		Events:   f.events.sorted(),
		Modules:  []*profile.Module{f.module},
	}, nil
}

type fdataReader struct {
	module            *profile.Module
	symbols           map[string]int
	events            eventSet
	samples, branches uint64
	hasSamples        bool // and not branches
}

func newFdataReader() *fdataReader {
	return &fdataReader{
		module:  profile.NewModule("", nil, profile.Symbols),
		symbols: map[string]int{},
		events:  eventSet{},
	}
}

func (f *fdataReader) take(fields []string) error {
	switch fields[0] {
	case boltedHeader:
		return wantFields(fields, boltedHeader)
	case samplesHeader:
		if f.branches > 0 {
			return errors.New("no_lbr follows branches; keep the two kinds in files of their own")
		}
		f.hasSamples = true
		f.events.add(fields[1:]...)
		return nil
	case "3", "4", "5": // an access to memory
		return wantFields(fields, "KIND NAME OFFSET KIND NAME OFFSET COUNT")
	}
	if f.hasSamples {
		return f.takeSample(fields)
	}
	return f.takeBranch(fields)
}

func (f *fdataReader) takeSample(fields []string) error {
	if err := wantFields(fields, "KIND NAME OFFSET COUNT"); err != nil {
		return err
	}
	place, placeErr := f.place(fields)
	count, countErr := parseCount(fields[3])
	f.samples = profile.Plus(f.samples, count)
	if place != profile.Elsewhere && count > 0 {
		f.module.Samples[place] = profile.Plus(f.module.Samples[place], count)
	}
	return cmp.Or(placeErr, countErr)
}

func (f *fdataReader) takeBranch(fields []string) error {
	if err := wantFields(fields, "KIND NAME OFFSET KIND NAME OFFSET MISPREDICTED COUNT"); err != nil {
		return err
	}
	from, fromErr := f.place(fields)
	to, toErr := f.place(fields[3:])
	_, mispredictedErr := parseCount(fields[6])
	count, countErr := parseCount(fields[7])
	f.branches = profile.Plus(f.branches, count)
	if (from != profile.Elsewhere || to != profile.Elsewhere) && count > 0 {
		pair := profile.Pair{From: from, To: to}
		f.module.Branches[pair] = profile.Plus(f.module.Branches[pair], count)
	}
	return cmp.Or(fromErr, toErr, mispredictedErr, countErr)
}

// place reads a kind, a name and an offset.
func (f *fdataReader) place(fields []string) (profile.Place, error) {
	offset, err := parseHex(fields[2])
	switch kind := fields[0]; {
	case kind != "0" && kind != "1" && kind != "2":
		return profile.Elsewhere, fmt.Errorf("%.40q is not a kind of name, which is 0, 1 or 2", kind)
	case err != nil || kind == "0":
		return profile.Elsewhere, err
	case offset > math.MaxUint32:
		return profile.Elsewhere, fmt.Errorf("the offset %x is too large for a function", offset)
	}
	name := unescape(fields[1])
	symbol, known := f.symbols[name]
	if !known {
		name = strings.Clone(name) // or it would keep its line alive
		symbol = len(f.module.Symbols)
		f.symbols[name] = symbol
		f.module.Symbols = append(f.module.Symbols, name)
	}
	return profile.InSymbol(symbol, uint32(offset)), nil
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	var name strings.Builder
	for at := 0; at < len(field); at++ {
		if field[at] == '\\' && at+1 < len(field) {
			at++
		}
		name.WriteByte(field[at])
	}
	return name.String()
}
