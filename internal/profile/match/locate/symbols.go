package locate

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
)

const namelessPrefix = "__BOLT_FDE_FUNCat"

// Names holds the names of a program's functions as BOLT spells them.
type Names struct {
	address map[string]uint64
	name    map[uint64]string
}

// NewNames names the functions of p by the symbols of img, which has the same code.
func NewNames(p *lift.Program, img *elfimage.Image) *Names {
	type symbol struct {
		*elfimage.Symbol
		file string
	}
	var symbols []symbol
	file := ""
	for i := range img.Symbols {
		if s := &img.Symbols[i]; s.Type() == elf.STT_FILE {
			file = s.Name
		} else if s.Defined() && s.Name != "" && !img.IsMapping(s) {
			symbols = append(symbols, symbol{s, file})
		}
	}
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(a.Value, b.Value) })
	n := &Names{address: map[string]uint64{}, name: map[uint64]string{}}
	numbers := map[string]int{}
	numbered := func(name string) string {
		numbers[name]++
		return name + "/" + strconv.Itoa(numbers[name])
	}
	for _, s := range symbols {
		name := s.Name
		if s.Local() {
			name = numbered(s.Name)
			if s.IsFunction() && s.file != "" {
				n.address[numbered(s.Name+"/"+s.file)] = s.Value
			}
		}
		if s.IsFunction() {
			n.add(name, s.Value)
		}
	}
	for i := range p.Functions { // Go's own names, and the dynamic ones, outlast stripping
		if addr := p.Functions[i].Addr; n.name[addr] == "" && p.Symbol(addr) != "" {
			n.add(p.Symbol(addr), addr)
		}
	}
	return n
}

func (n *Names) add(name string, addr uint64) {
	n.address[name] = addr
	if n.name[addr] == "" {
		n.name[addr] = name
	}
}

// Of returns the name of the function or part that starts at addr.
func (n *Names) Of(addr uint64) string {
	if name := n.name[addr]; name != "" {
		return name
	}
	return fmt.Sprintf("%s%x", namelessPrefix, addr)
}

// ByFunction returns all the names of each function and of its parts, sorted.
// A local one is also there without its number.
func (n *Names) ByFunction(p *lift.Program) map[*lift.Function][]string {
	names := make(map[*lift.Function][]string, len(p.Functions))
	for name, addr := range n.address {
		if f := p.FunctionAt(addr); f != nil {
			names[f] = append(names[f], name)
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		names[f] = append(names[f], n.Of(f.Addr), cmp.Or(p.Symbol(f.Addr), n.Of(f.Addr)))
		slices.Sort(names[f])
		names[f] = slices.Compact(names[f])
	}
	return names
}

// Address returns where a name's code starts, or Elsewhere.
func (n *Names) Address(name string) uint64 {
	if hex, nameless := strings.CutPrefix(name, namelessPrefix); nameless {
		addr, _ := strconv.ParseUint(hex, 16, 64)
		return addr
	}
	return n.address[name]
}

// symbolStarts has the address of each symbol of a module, or Elsewhere for one whose counts are dropped.
type symbolStarts []uint64

// findSymbols looks up the symbols of a module whose places are offsets from them. Such a file does not say which
// build it is of, so each function is judged alone, and dropped if any of its offsets is not that of an instruction.
func findSymbols(p *lift.Program, names *Names, m *profile.Module) symbolStarts {
	starts := make(symbolStarts, len(m.Symbols))
	for i, name := range m.Symbols {
		starts[i] = names.Address(name)
	}
	check := func(place profile.Place) {
		if place == profile.Elsewhere {
			return
		}
		symbol, offset := place.Symbol()
		if starts[symbol] != Elsewhere && !offsetFits(p, starts[symbol], offset) {
			starts[symbol] = Elsewhere
		}
	}
	for place := range m.Samples {
		check(place)
	}
	for pair := range m.Branches {
		check(pair.From)
		check(pair.To)
	}
	if !fitTellsBuildsApart(p.Arch) {
		starts.dropContradicted(p, m)
	}
	return starts
}

// dropContradicted drops each function that cannot take one of the branches which a module has for it.
func (starts symbolStarts) dropContradicted(p *lift.Program, m *profile.Module) {
	var contradicted []int
	for pair := range m.Branches {
		branch := Pair{starts.addressOf(pair.From), starts.addressOf(pair.To)}
		if judgeBranch(p, branch) == against {
			symbol, _ := pair.From.Symbol()
			contradicted = append(contradicted, symbol)
		}
	}
	for _, symbol := range contradicted {
		starts[symbol] = Elsewhere
	}
}

// offsetFits reports whether the function at start may have an instruction at an offset from there.
func offsetFits(p *lift.Program, start uint64, offset uint32) bool {
	f := p.FunctionAt(start)
	if f == nil {
		return false
	}
	if f.Skip != lift.Eligible {
		return true // its instructions are not known
	}
	addr := start + uint64(offset)
	return p.FunctionAt(addr) == f && p.IsInstruction(addr)
}

func (starts symbolStarts) addressOf(place profile.Place) uint64 {
	symbol, offset := place.Symbol()
	if place == profile.Elsewhere || starts[symbol] == Elsewhere {
		return Elsewhere
	}
	return starts[symbol] + uint64(offset)
}

// dropped returns how many samples and branches of a module are in symbols that have no address.
// Entries of the PLT never have one, so they do not count.
func (starts symbolStarts) dropped(m *profile.Module) (total uint64) {
	count := func(place profile.Place, n uint64) {
		if place == profile.Elsewhere {
			return
		}
		symbol, _ := place.Symbol()
		if starts[symbol] == Elsewhere && !strings.Contains(m.Symbols[symbol], "@PLT") {
			total = profile.Plus(total, n)
		}
	}
	for place, n := range m.Samples {
		count(place, n)
	}
	for pair, n := range m.Branches {
		count(pair.From, n)
	}
	return total
}
