package link

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// laterSuffix marks code at which its function is not entered. Debuggers and tracers take every symbol with the plain
// name for an entry, and know this suffix from GCC. docs/symbols.md has the rules that each reader goes by.
const laterSuffix = ".cold"

// maxRepeatedAliases bounds the names of each run but a copy's first. A linker may fold thousands of small functions
// into one, which is then inlined in thousands of places.
const maxRepeatedAliases = 8

// A namer returns the aliases of a function, in the order of their table. It gives at least one.
type namer func(*lift.Function) []elfimage.Symbol

// addSymbols names the copies, and decides which tables hold the names.
func (d *description) addSymbols(w *elfimage.Writer, program *lift.Program) (warnings []string) {
	img := program.Image
	packed, err := img.PackedSymbols()
	if err != nil {
		warnings = []string{"the copies lack the names in " + elfimage.PackedSection + ", which " + err.Error()}
	}
	table := img.Symbols
	if len(table) == 0 {
		table = slices.Concat(img.DynSymbols, packed)
	}
	w.AddSymbols(d.symbols(program, namerOf(program, table)))
	w.KeepPackedSymbols(packed)
	// Go's tools take a symbol table for the linker's whole one, and elfutils reads no packed symbols beside it.
	if program.Go != nil || err != nil {
		w.StayStripped()
	}
	return warnings
}

// namerOf names functions by a symbol table, and those that it lacks as the program does.
func namerOf(program *lift.Program, table []elfimage.Symbol) namer {
	byAddress, isResolver := map[uint64][]elfimage.Symbol{}, map[uint64]bool{}
	for _, s := range table {
		// The name of an IFUNC stands for its target, and not for its resolver. valgrind would replace the resolver.
		if s.Defined() && s.Type() == elf.STT_GNU_IFUNC {
			isResolver[s.Value] = true
		}
		if s.Defined() && s.Type() == elf.STT_FUNC && s.Name != "" {
			byAddress[s.Value] = append(byAddress[s.Value], s)
		}
	}
	for addr, aliases := range byAddress {
		byAddress[addr] = preferSized(aliases)
	}
	return func(f *lift.Function) []elfimage.Symbol {
		if aliases := byAddress[f.Addr]; aliases != nil {
			return aliases
		}
		if isResolver[f.Addr] {
			return []elfimage.Symbol{{Name: lift.NameByAddress(f.Addr)}}
		}
		return []elfimage.Symbol{{Name: program.Name(f)}}
	}
}

// preferSized drops the aliases without a size if another has one, as readers do.
func preferSized(aliases []elfimage.Symbol) []elfimage.Symbol {
	if !slices.ContainsFunc(aliases, func(s elfimage.Symbol) bool { return s.Size > 0 }) {
		return aliases
	}
	return slices.DeleteFunc(aliases, func(s elfimage.Symbol) bool { return s.Size == 0 })
}

// symbols returns those of all the copies. The entries of the functions' own copies come first, since lldb and some
// tracers take the first symbol of a name for the function.
func (d *description) symbols(program *lift.Program, aliasesOf namer) (symbols []elfimage.NewSymbol) {
	runs := d.runs(program)
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.role, b.role) })
	isInlined := map[*lift.Function]bool{}
	for _, r := range runs {
		if r.role == inlinedEntry {
			isInlined[r.function] = true
		}
	}
	for _, r := range runs {
		aliases := aliasesOf(r.function)
		if r.role != ownEntry {
			aliases = outermost(aliases)
		}
		// Binding only serves to choose among aliases. A debugger calls the global symbol of a name, which inlined code
		// must therefore not have.
		keepsBinding := r.role != inlinedEntry && differInBinding(aliases)
		keepsBinding = keepsBinding || r.role == ownEntry && slices.ContainsFunc(aliases, isMain)
		for _, alias := range aliases {
			binding := elf.STB_LOCAL
			if keepsBinding {
				binding = elf.ST_BIND(alias.Info)
			}
			symbols = append(symbols, r.symbol(alias.Name, binding))
			if binding != elf.STB_LOCAL && r.role == ownEntry && isInlined[r.function] && !isMain(alias) {
				symbols = append(symbols, r.symbol(alias.Name, elf.STB_LOCAL)) // all locals precede all globals
			}
		}
	}
	return symbols
}

// isMain reports whether gdb ends a backtrace at a function. It goes by the last global symbol of that name.
func isMain(s elfimage.Symbol) bool {
	return s.Name == "main" || s.Name == "main.main" || s.Name == "_Dmain"
}

// outermost returns the first and the last of too many aliases, since readers take the one or the other.
func outermost(aliases []elfimage.Symbol) []elfimage.Symbol {
	if len(aliases) <= maxRepeatedAliases {
		return aliases
	}
	return slices.Concat(aliases[:maxRepeatedAliases/2], aliases[len(aliases)-maxRepeatedAliases/2:])
}

func differInBinding(aliases []elfimage.Symbol) bool {
	first := elf.ST_BIND(aliases[0].Info)
	return slices.ContainsFunc(aliases, func(s elfimage.Symbol) bool { return elf.ST_BIND(s.Info) != first })
}

// symbol names a run by one alias of its function.
func (r run) symbol(name string, binding elf.SymBind) elfimage.NewSymbol {
	if r.role == noEntry && !strings.HasSuffix(name, laterSuffix) {
		name, _, _ = strings.Cut(name, "@") // debuggers drop a version, and would drop the suffix with it
		name += laterSuffix
	}
	info := elf.ST_INFO(binding, elf.STT_FUNC)
	return elfimage.NewSymbol{
		Symbol:   elfimage.Symbol{Name: name, Value: r.start, Size: r.end - r.start, Info: info},
		Original: r.function.Addr,
	}
}
